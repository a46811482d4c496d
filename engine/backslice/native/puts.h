/* Which register writes stay in a block, and where.

   VEX is told to keep every write, so that a block can be left or examined before any
   instruction. Once we know where that really happens, the writes that nobody sees are dropped. */
#ifndef BACKSLICE_PUTS_H
#define BACKSLICE_PUTS_H

#include "core.h"

/* Moves each instruction's register writes behind its memory accesses. A `push` or `rep movs`
   that faults has then changed nothing, and a handler can resume it. */
void puts_delay(IRSB *code);

/* With `may_fault`, registers stay exact at each access, and an unused load still faults. */
void puts_drop_unseen(IRSB *code, Bool may_fault);

#endif
