/* Passes: analyses that Python switches on in a replay process. Each has requests of its own,
   in a header of its own that Python reads as it does protocol.h. One that adds code to blocks is
   also listed in instrument.c. */
#ifndef BACKSLICE_REPLAY_PASSES_H
#define BACKSLICE_REPLAY_PASSES_H

#include "control.h"

/* Each function may be NULL, and is called whether or not the pass is switched on. */
typedef struct {
    /* Returns whether the request was one of its own. */
    Bool (*answer)(const Header *header, const void *payload, Int fd);
    /* The event, followed in memory by its payload, is about to be applied. Each thread's
       registers are then in threads.h. Its shadow registers are the pass's own business. */
    void (*before_event)(const Event *event);
} Pass;

Bool passes_answer(const Header *header, const void *payload, Int fd);
void passes_before_event(const Event *event);

#endif
