/* Redirects: alterations of control flow that are applied at each instance, without Python.

   Generated code leaves before every instruction that a rule names. Each change is then made to
   the registers and logged, so a replay needs to know nothing of the rules. */
#ifndef BACKSLICE_BRANCH_REDIRECT_H
#define BACKSLICE_BRANCH_REDIRECT_H

#include "branch/protocol.h"
#include "instrument.h"

extern const Instrumenter redirect_instrumenter;

/* Logs an event of the running thread. */
typedef void (*EventSink)(enum EventKind kind, const void *payload, SizeT size);

/* Takes the payload of BRANCH_REDIRECT. */
void redirect_define(const RedirectSpec *spec, SizeT size);

/* The running thread is about to enter generated code. */
void redirect_starting(ThreadId tid);

/* It has left generated code. */
void redirect_arrive(GuestState *state, EventSink sink);

/* It is to run on from `state`. Calling this again changes nothing. Returns False to halt it. */
Bool redirect_depart(GuestState *state, EventSink sink);

ULong redirect_instances(void);
void redirect_reply_with_counts(void);

#endif
