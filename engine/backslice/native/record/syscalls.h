/* Logs each system call: its arguments, the memory that it reads and writes, and its result. */
#ifndef BACKSLICE_SYSCALLS_H
#define BACKSLICE_SYSCALLS_H

#include "core.h"

void syscalls_init(void);
void syscalls_before(ThreadId tid, UInt number, const UWord *args);
void syscalls_after(ThreadId tid, UInt number, const UWord *args, SysRes result);

#endif
