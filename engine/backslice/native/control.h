/* The socket to Python (protocol.h), and the run that it has asked for. */
#ifndef BACKSLICE_CONTROL_H
#define BACKSLICE_CONTROL_H

#include "core.h"
#include "protocol.h"

extern Run control_run;

/* The reply being prepared. A reason in it is a request to stop as soon as possible. */
extern Stopped control_report;

void control_open(Int fd);
void control_close(void);

/* The first reason given stands. */
void control_request_stop(enum StopReason reason);

/* Answers a request that only one mode knows. `fd` came with it, or is -1. */
typedef void (*RequestHandler)(const Header *header, const void *payload, Int fd);

void control_reply(const void *payload, SizeT size);

/* Whether the run is over. `state` is that of the thread about to run, after all events. */
Bool control_should_stop(const GuestState *state);

/* Answers requests until the next run, or until a handler calls `control_resume`. */
void control_serve(RequestHandler handler);
void control_resume(void);

/* Reports the stop, and answers requests until the next run. Exits when Python is gone. */
void control_stop(const GuestState *state, RequestHandler handler);

#endif
