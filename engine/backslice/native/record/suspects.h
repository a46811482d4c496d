/* Finds the writes of system calls that the core does not report.

   It reports what Memcheck needs, which leaves out memory that must be initialised beforehand:
   select's sets, time left, lengths that go both in and out, most of an unknown ioctl. So we
   copy the memory that a call might write, and afterwards log what changed. */
#ifndef BACKSLICE_SUSPECTS_H
#define BACKSLICE_SUSPECTS_H

#include "core.h"
#include "format.h"

void suspects_begin(ThreadId tid, const Syscall *call);

/* The core says that the call uses this memory. */
void suspects_add(ThreadId tid, Addr address, SizeT size);

/* This write is in the log already. */
void suspects_clear(ThreadId tid, Addr address, SizeT size);

void suspects_end(ThreadId tid, void (*written)(ThreadId tid, Addr address, SizeT size));

#endif
