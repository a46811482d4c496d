/* The requests that a branch and a live program have in common. */
#ifndef BACKSLICE_BRANCH_ALTER_H
#define BACKSLICE_BRANCH_ALTER_H

#include "control.h"

/* Returns whether it could apply the event. */
typedef Bool (*EventApplier)(const Event *event);

/* Returns whether all were applied. Stops at the first that is not. */
Bool alter_apply(const void *events, SizeT size, EventApplier apply);

/* Returns whether the request was one of these. */
Bool alter_answer(const Header *header, const void *payload, EventApplier apply);

#endif
