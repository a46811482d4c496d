/* The recorded program's threads: their numbers, their starts and ends, and their registers. */
#ifndef BACKSLICE_RECORD_THREADS_H
#define BACKSLICE_RECORD_THREADS_H

#include "core.h"
#include "format.h"

enum { MAX_OUTPUTS = 8 };

typedef struct {
    UInt number;
    GuestState replayed; /* the registers that a replay has for it */
    Bool disturbed;      /* the real ones may differ from those */
    Syscall syscall;     /* the latest */
    Span outputs[MAX_OUTPUTS]; /* what that call may write, until it returns */
    UInt output_count;
    Addr latest_length; /* the last four bytes that it read */
    Addr clear_on_exit;  /* where the kernel writes 0 when it ends */
    const struct Filter *filter; /* its newest seccomp filter */
    UInt verdict;                /* of its filters on the latest call */
    Bool is_forbidden;           /* that call */
    struct Role *descriptors;    /* NULL while it uses the process's first table of them */
    Bool gone;           /* the core has dropped it, as the process ends */
    GuestState last;     /* its real registers at that moment */
} RecordedThread;

void recorded_threads_init(void);
RecordedThread *recorded_thread(ThreadId tid);

/* The number of the thread that holds the core's lock. */
UInt recorded_running(void);

void recorded_thread_start(ThreadId tid, ULong system_id);

/* The parent's `clone` has returned the new thread's id. */
void recorded_thread_cloned(ThreadId parent, ULong system_id);

/* A bit for each RegisterWord. */
typedef unsigned __int128 RegisterWords;

/* Logs the registers that differ from a replay's, and those of `forced`. */
void recorded_thread_log_registers(ThreadId tid, RegisterWords forced);

#endif
