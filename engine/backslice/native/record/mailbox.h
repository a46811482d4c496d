/* Records what one process writes to another's memory, by /proc/PID/mem or `process_vm_writev`.

   Every recorded process has a mailbox at the same address, which a writer reaches as it reaches the
   rest. The writer holds the other's instructions back, writes, and posts the ranges. The other logs
   their contents before it goes on. */
#ifndef BACKSLICE_MAILBOX_H
#define BACKSLICE_MAILBOX_H

#include "core.h"

/* Call when this process gets a log, and in a forked child, which may have none. */
void mailbox_open(Bool is_recorded);

/* Around each run of the program's instructions, and whatever else needs the log to have all that
   is in memory. Nothing may block in between. */
void mailbox_enter(ThreadId tid);
void mailbox_leave(void);

/* Logs what has been posted. */
void mailbox_collect(ThreadId tid);

/* Whether that process is recorded, and the address lies in one of its guards (shared/guards.h). */
Bool mailbox_is_guarded(Int id, Addr address);

typedef struct {
    Int id;
    Int memory; /* its /proc/PID/mem, or -1 to go by `id` */
    Int lock;
    Bool has_mailbox;
    ULong posted, collected;
} Peer;

/* `fd` is the program's descriptor for that process's memory, or -1. */
Peer mailbox_hold(Int id, Int fd);
void mailbox_post(Peer *peer, Addr address, SizeT size);
void mailbox_release(Peer *peer);

#endif
