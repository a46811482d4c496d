/* A replay that has left its log, and asks Python what happens next (branch/protocol.h). */
#ifndef BACKSLICE_BRANCH_H
#define BACKSLICE_BRANCH_H

#include "replay/passes.h"

extern const Pass branch_pass;

/* Once this is set, the replay hands the core's callbacks on to the functions below. */
extern Bool branch_begun;

/* The first time: the thread's registers are in threads.h, and it waits for Python. */
void branch_enter(ThreadId tid);

void branch_stopped(ThreadId tid);

/* Returns only if the branch can go on: the core must then ignore the signal. */
void branch_faulted(ThreadId tid, const vki_siginfo_t *info, Bool in_generated_code);

#endif
