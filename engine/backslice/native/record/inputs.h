/* Logs what a system call reads, so that a replay can check every byte that the program gave to
   the kernel: a few bytes as they are, and more as a digest. */
#ifndef BACKSLICE_INPUTS_H
#define BACKSLICE_INPUTS_H

#include "core.h"

/* The call is about to read this. */
void inputs_log(ThreadId tid, Addr address, SizeT size);

void inputs_begin(ThreadId tid);
void inputs_end(ThreadId tid, SysRes result);

#endif
