/* The blocks that are in the cache, by the program's address. */
#ifndef BACKSLICE_CACHE_FRAGMENTS_H
#define BACKSLICE_CACHE_FRAGMENTS_H

#include "core.h"

/* In place of `owed`: the fragment is one instruction, counts nothing, and always leaves. */
enum { SINGLE = -1 };

/* A block has one of these for each number of uncounted instructions that it is entered with. */
typedef struct Fragment {
    struct Fragment *next_by_address;
    struct Fragment *next_in_page;
    Addr start;
    UChar *code;    /* at least a jump long. NULL once it is discarded */
    UChar *forward; /* a jump, shared with its predecessors, to whatever code is current */
    UShort size;
    Char owed;
    UChar first_kind; /* of its first instruction: see classify.h */
    Bool is_probed;   /* likewise */
} Fragment;

void fragments_open(void);
void fragments_empty(void);
Bool fragments_have_room(SizeT count);

const Fragment *fragments_find(Addr start, Int owed);

/* It takes the place of any other with that start and `owed`, whose code stays valid. */
Fragment *fragments_add(Addr start, UInt size, Int owed, UChar *code);

/* Returns False if the cache has no room left for this, and must be emptied instead. */
Bool fragments_discard(Addr start, SizeT size);

#endif
