/* Logs what each descriptor is, and what is written to stdout and stderr under any number. */
#ifndef BACKSLICE_DESCRIPTORS_H
#define BACKSLICE_DESCRIPTORS_H

#include "core.h"
#include "format.h"

void descriptors_log_inherited(void);

/* Call after each system call that succeeded. */
void descriptors_follow(UInt thread, const Syscall *call, ULong result);

/* The thread now has a copy of its table of descriptors. */
void descriptors_separate(ThreadId tid);

/* If it is a /proc/PID/mem, that id. Else 0. */
UInt descriptors_memory_owner(UInt fd);

#endif
