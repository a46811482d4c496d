/* What a stopped replay can be asked: its state, and for a copy of itself. */
#ifndef BACKSLICE_REPLAY_REQUESTS_H
#define BACKSLICE_REPLAY_REQUESTS_H

#include "control.h"

/* A RequestHandler. */
void requests_answer(const Header *header, const void *payload, Int fd);

#endif
