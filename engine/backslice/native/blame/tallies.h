/* Adds up the weights that each of the project's instructions has had. */
#ifndef BACKSLICE_BLAME_TALLIES_H
#define BACKSLICE_BLAME_TALLIES_H

#include "blame/weights.h"
#include "buffer.h"

extern Buffer tallies;

void hints_add(const Hint *hints, UInt count);
const Hint *hint_of(Instruction *instruction);

/* One execution. `beside` is the weight of the object that it accessed. */
void tally(Instruction *instruction, Bool taken, ULong clock, Weight weight, Weight beside);

#endif
