/* Carries weights backward across one instruction, to whatever its results depend on. */
#ifndef BACKSLICE_BLAME_FLOW_H
#define BACKSLICE_BLAME_FLOW_H

#include "blame/tallies.h"

/* For each CodeClass and Link. */
void flow_set_factors(const Factors *factors);

void flow_switch_to(UInt thread);
void flow_stake(const Stake *stake);

/* The thread is about to be walked back into a signal handler, or out of one. */
void flow_enter_handler(UInt thread);
void flow_leave_handler(UInt thread);

void flow_start_thread(UInt child, UInt parent);

/* Shows an instruction's accesses ahead of its visit, so that a jump knows the objects at hand. */
void flow_preview(Instruction *instruction, const ULong *words);
void flow_visit(Instruction *instruction, const ULong *words, Bool has_effect, ULong clock);

#endif
