/* Sites: the places that access memory, named alike in every run.

   A plain access of the program's is named by its instruction. An atomic one, and all that the C
   and C++ runtimes do, is named by the program's calls that led there: otherwise every lock in the
   program would be one site in `pthread_mutex_lock`. */
#ifndef BACKSLICE_CHAOS_SITES_H
#define BACKSLICE_CHAOS_SITES_H

#include "chaos/wire.h"
#include "core.h"

/* Starts afresh, with the present report. */
void sites_init(void);

/* These return NULL when the table is full, or the program made no call that led here. */
Site *site_of_instruction(Addr pc, UInt flags);
Site *site_in_context(Addr pc, UInt flags, Addr sp);

/* The running thread's own code has called a function. */
void sites_note_call(Addr slot, Addr return_address);
void sites_forget_calls(ThreadId tid);

/* The stack pointer at the running thread's innermost call from its own code, or else `sp`. */
Addr sites_caller_sp(Addr sp);

/* Where the thread is: the site's address, then its innermost calls, then zeros. */
void sites_write_path(ThreadId tid, const Site *site, ULong *path, UInt length);

#endif
