/* Lets a slice pass through a loop without walking each of its instructions again.

   What walking a block does depends only on the thread's state, and on the demands that it finds in
   the memory that the block writes. In a loop both soon repeat. So the walk of a block is kept as a
   shortcut from one state to the next, with what it did to memory and to the tables. */
#ifndef BACKSLICE_SLICING_SHORTCUTS_H
#define BACKSLICE_SLICING_SHORTCUTS_H

#include "slicing/live.h"
#include "slicing/program.h"

/* Whether the block that is being walked can still become a shortcut. Whatever else a walk depends
   on or changes, such as watchers and records, must clear this. */
extern Bool shortcut_is_learned;

/* How many blocks to walk before shortcuts are tried again. */
extern UInt shortcuts_rest;

/* Takes shortcuts from `position`, which is between blocks, for as long as there are some, and adds
   them to `*blocks`. Returns where they end. The block there is then learned, if that is worth it.
   `after_block`: nothing has happened since `shortcuts_end_block`. */
const ULong *shortcuts_take(const ULong *position, const ULong *trace_start, UInt *blocks, Bool after_block);
void shortcuts_end_block(Instruction *const *instructions, const ULong *position);

/* What the block that is being learned does. */
void shortcuts_note_access(const Operand *operand, const ULong *words, Cell cell, Bool is_taken);
void shortcuts_note_instance(UInt line);
void shortcuts_note_start(const ULong *start);

#endif
