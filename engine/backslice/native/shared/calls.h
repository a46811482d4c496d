/* System calls of a program that has regions. The kernel must find its memory unguarded. */
#ifndef BACKSLICE_SHARED_CALLS_H
#define BACKSLICE_SHARED_CALLS_H

#include "core.h"
#include "format.h"

void shared_before_syscall(ThreadId tid, const Syscall *call);

/* The thread's system call, or the frame of its signal handler, will use the range. */
void shared_will_use(ThreadId tid, Addr address, SizeT size);

void shared_after_syscall(const Syscall *call);

/* The thread is about to enter generated code. */
void shared_starting(ThreadId tid);

#endif
