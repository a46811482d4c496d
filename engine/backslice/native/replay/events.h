/* Applies the log's events to the replayed program. */
#ifndef BACKSLICE_REPLAY_EVENTS_H
#define BACKSLICE_REPLAY_EVENTS_H

#include "core.h"
#include "format.h"

/* Applies the events of the current clock, up to a fault, which takes a tick of its own. Returns
   the next event, or NULL. One that cannot be applied asks for a stop, and stays the next. */
const Event *events_apply_due(void);

/* The system call whose events are being applied, or NULL. From its result on, it has no arguments. */
const Syscall *events_current_call(void);

/* For events that do not come from the log. These return whether they could. */
Bool events_apply(const Event *event);
Bool events_change_registers(GuestState *state, const RegisterChange *change, SizeT size);

#endif
