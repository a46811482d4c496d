/* The edges of sampled instances. The live set does not say who wants a byte, so such an instance
   leaves a watcher on each thing that it reads, and the writer turns that into an edge. */
#ifndef BACKSLICE_SLICING_EDGES_H
#define BACKSLICE_SLICING_EDGES_H

#include "slicing/tables.h"

typedef struct Watcher Watcher;

/* Watchers are found by address. Registers and waits for a branch have made-up ones. */
static inline Addr register_key(UInt context, UInt place)
{
    return 1ULL << 63 | (Addr)context << 32 | place;
}

void watchers_add(Addr key, UInt size, UInt user, UInt step, const UseRecord *use);

/* Adds those on these bytes to the list. */
Watcher *watchers_take(Addr key, ULong size, Watcher *list);

/* Puts them on the cell at `key`, which must be aligned. */
void watchers_move(Watcher *list, Addr key);

/* They were taken from an operand at `old_key`, which is a copy of the one at `new_key`. */
void watchers_shift(Watcher *list, Addr old_key, Addr new_key);

/* Their byte is input. */
void watchers_note_readers(Watcher *list, ULong clock, Addr address);

/* They have found their writer, which is 0 if there is none to show. Returns the Step by which
   the writer's operands reach it, which is above STEP_COPY if only it had wanted these bytes. */
UInt watchers_resolve(Watcher *list, UInt writer);

#endif
