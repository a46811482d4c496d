/* A forked child's log goes on from its parent's, as that stood at the fork. */
#ifndef BACKSLICE_FORKS_H
#define BACKSLICE_FORKS_H

#include "core.h"

void forks_prepare(ThreadId tid);

/* In the child. If Python does not take it, it runs on unrecorded. */
void forks_follow(ThreadId tid);

#endif
