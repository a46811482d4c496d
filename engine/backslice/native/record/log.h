/* Writes events to the memory shared with Python (SharedLog in protocol.h). */
#ifndef BACKSLICE_LOG_H
#define BACKSLICE_LOG_H

#include "core.h"
#include "protocol.h"

void log_open(Int fd);

/* In a forked child, which must not write to its parent's log. */
void log_close(void);
Bool log_is_open(void);

/* The registers with which the running thread left generated code. They are logged as a check
   before the next event, so a stop where nothing happens costs no space. */
void log_defer_check(UInt thread, const GuestState *state);
void log_check(void);
ULong log_last_check(void);

/* Each event is stamped with the current clock. Its payload is a struct, then `tail`. */
void log_write(enum Stream stream, enum EventKind kind, UInt thread, const void *head,
               SizeT head_size, const void *tail, SizeT tail_size);

static inline void log_event(enum EventKind kind, UInt thread, const void *payload, SizeT size)
{
    log_write(STREAM_EVENTS, kind, thread, payload, size, NULL, 0);
}

static inline void log_note(enum EventKind kind, UInt thread, const void *payload, SizeT size)
{
    log_write(STREAM_NOTES, kind, thread, payload, size, NULL, 0);
}

/* Logs that `address` now holds `bytes`. */
void log_bytes(UInt thread, enum WriteCause cause, Addr address, const void *bytes, SizeT size);

/* Declares that a replay of all that is written so far reaches the program's present state. */
void log_commit(void);

/* Of each stream, at the latest commit. */
void log_sizes(ULong sizes[STREAM_COUNT]);

/* Tells Python, now and in forked children, whether the signal has a handler. */
void log_handler(Int signal, Bool is_handled);

/* Likewise, that the process has set a timer. */
static inline void log_timer(void) { log_handler(VKI_SIGKILL, True); }

/* Whether Python wants the program stopped. */
Bool log_hold_requested(void);

#endif
