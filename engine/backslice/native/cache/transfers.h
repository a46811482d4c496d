/* Jumps, calls and returns in the cache. None of the code for them changes a flag.

   An indirect jump goes through a table, by the low bits of its target, to a chain of landing pads
   that each compare the whole target. A call stores the pad that follows it in a second table, and
   is a real call. So the real return that goes to that pad is predicted. */
#ifndef BACKSLICE_CACHE_TRANSFERS_H
#define BACKSLICE_CACHE_TRANSFERS_H

#include "cache/classify.h"
#include "cache/exits.h"

/* Call when the cache has been emptied. */
void transfers_reset(void);

/* A jump to the code for an address, or to an exit until there is some. */
void emit_link(Zone *zone, Addr target, Int owed);

/* Lets indirect jumps to this address reach the code that follows. */
void emit_landing_pad(Addr target);

/* Where the program goes on, if it does, from the code that follows. */
typedef struct {
    Bool reached;
    Addr pc;
    Int owed;
} Sequel;

/* `owed` counts the instruction itself, unless it has been charged. */
Sequel emit_transfer(const Instruction *instruction, Kind kind, Int owed);

/* For a fragment of one instruction. */
void emit_single_transfer(const Instruction *instruction, Kind kind);

#endif
