/* Steps (see `Step` in timeline/probes.py). This file finds the goal of a forward step, and feeds
   trail.h for a backward one.

   Every block can call us at its top, behind one test, so a step needs no new translations.
   Frames are told apart by the stack pointer alone, which also holds across `longjmp` and C++
   exceptions. */
#ifndef BACKSLICE_STEP_H
#define BACKSLICE_STEP_H

#include "blocks.h"
#include "protocol.h"

void step_instrument(IRSB *out, const Block *block);

/* For the code cache, which shows us each block of the step's thread before it runs. The visit
   returns what is left of the budget if that must end at the step's goal. */
Bool step_follows_running_thread(void);
ULong step_visit_block(const Block *block, ULong clock, ULong budget, Addr sp);

/* After a visit: no block need be shown while the stack pointer stays below this. It may be 0. */
Addr step_passes_over_below(void);

/* A run starts, with the ranges that follow control_run, and ends. */
void step_begin(const AddressRange *ranges);
void step_end(const GuestState *state, Stopped *report);

/* The running thread has left generated code. */
void step_thread_stopped(Addr sp);

/* Looks at the instruction that is about to run, from outside generated code. */
void step_visit_instruction(const GuestState *state);

/* `sp` is the thread's before the event. */
void step_signal_delivered(UInt thread, Addr sp);
void step_signal_returning(UInt thread, Addr sp);
void step_thread_exited(UInt thread);

#endif
