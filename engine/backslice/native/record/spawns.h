/* Lets `posix_spawn` report a failed exec.

   Its child borrows the parent's memory and leaves the error in the parent's frame. The core gives
   the child a copy instead, so we carry that frame back. */
#ifndef BACKSLICE_SPAWNS_H
#define BACKSLICE_SPAWNS_H

#include "core.h"

/* Before each system call, in parent and child. */
void spawns_begin(ThreadId tid, UInt number, const UWord *args);

/* After each. The parent has waited for the child's exec or exit. */
void spawns_end(ThreadId tid, void (*written)(ThreadId tid, Addr address, SizeT size));

#endif
