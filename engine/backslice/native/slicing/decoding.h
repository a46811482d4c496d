/* The registers during an instruction's symbolic run (effects.c). They are read and written as
   VEX lays them out, and kept as the walker does. */
#ifndef BACKSLICE_SLICING_DECODING_H
#define BACKSLICE_SLICING_DECODING_H

#include "slicing/effects.h"

/* Valid until the next translation. */
const IRSB *translate_alone(Addr pc, const TracedInstruction *traced);

void registers_reset(void);
void registers_get(Lanes *value, Int offset);
void registers_put(Int offset, const Lanes *value);

/* Every byte of these guest registers flows into `summary`, or is replaced by it. */
void registers_absorb(Byte *summary, Int offset, UInt size);
void registers_overwrite(Int offset, UInt size, const Byte *summary, Bool keeps_old);

/* x87 registers, counted from where the top was as the instruction began. */
void registers_get_x87(Lanes *value, Int index);
void registers_put_x87(Int index, const Lanes *value);

Bool uses_vectors(const IRSB *code);

/* `turn` is how far the x87 top has moved. */
void registers_add_outputs(OutputList *list, Int turn);

#endif
