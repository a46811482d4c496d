/* Logs each system call: its arguments, the memory that it reads and writes, and its result. */
#ifndef BACKSLICE_SYSCALLS_H
#define BACKSLICE_SYSCALLS_H

#include "core.h"

void syscalls_init(void);
void syscalls_before(ThreadId tid, UInt number, const UWord *args);
void syscalls_after(ThreadId tid, UInt number, const UWord *args, SysRes result);

/* For the calls that the tool does in the core's place. A null address is no memory. */
void syscalls_reads(ThreadId tid, Addr address, SizeT size);
void syscalls_reads_string(ThreadId tid, Addr address);
void syscalls_may_write(ThreadId tid, Addr address, SizeT size);
void syscalls_wrote(ThreadId tid, Addr address, SizeT size);

/* Whether the program can read it up to its end. */
Bool syscalls_is_string(Addr address);

/* Of Span, for the caller to delete: what the calls in which other threads wait may write. */
XArray *syscalls_outputs_of_others(ThreadId tid);

#endif
