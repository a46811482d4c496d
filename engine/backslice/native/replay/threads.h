/* The program's threads in a replay. They all run on one host thread, so a thread is only a set
   of registers. While generated code runs, the running thread's set here is out of date. */
#ifndef BACKSLICE_REPLAY_THREADS_H
#define BACKSLICE_REPLAY_THREADS_H

#include "core.h"

/* NULL for a thread that has not started or has ended. */
GuestState *threads_find(UInt thread);

Bool threads_start(UInt thread);
void threads_exit(UInt thread);

#endif
