/* The program's heap blocks, and the tags by which pointers name them. Variables have records in
   the same table (variables.h).

   Tags follow the program's arithmetic: that of `a + b` is the sum of theirs, and that of `a - b`
   the difference. So `q - p` has none, and `p + (new - old)` has the new block's. A tag holds a
   checksum, so one that arithmetic has garbled names no block rather than a wrong one. */
#ifndef BACKSLICE_DETECTORS_HEAP_H
#define BACKSLICE_DETECTORS_HEAP_H

#include "detectors/shadow.h"

/* What generated code sees of a block: a tag's low 32 bits are the offset of its Bounds. An access
   that lies within them is not judged. */
typedef struct {
    Addr start;
    SizeT size;
} Bounds;

#define BOUNDS_TABLE TABLE_SPACE

typedef struct {
    ULong clock; /* at the first instruction of the allocator's function */
    UInt thread : 24;
    UInt argument : 8; /* which held the size, or the pointer */
    UInt stack;
} Occasion;

typedef struct HeapBlock {
    struct HeapBlock *next; /* this and the key are the hash table's. A local's are its frame's */
    union {
        UWord key;
        const VariableSpec *spec;
        ULong fingerprint; /* of an element's container */
    };
    ULong tag; /* 0 in an unused record */
    Addr start;
    SizeT size;
    union {
        Occasion born;
        struct {
            Addr owner; /* a local's return slot, or an element's container */
            union {
                Addr taken_at;
                Long index;
            };
        };
    };
    Occasion died; /* for an element, the call that returned it */
    UInt freed_at; /* the offset of the pointer that freed it */
    UChar marks;
    UChar kind : 2; /* a RecordKind */
    UChar ending : 2;
    Bool custom : 1;
    Bool listed : 1; /* no later block has had its address. A variable's frame or module has it */
    Bool is_indexed : 1;
    Bool has_relative_links : 1; /* the program has taken its distance from another in 32 bits */
} HeapBlock;

/* Record 0 is no block, and all zeros. */
#define heap_blocks ((HeapBlock *)(TABLE_SPACE + (1ULL << 33)))

static inline Bool heap_is_live(const HeapBlock *block)
{
    return block->tag && block->kind == RECORD_HEAP && !block->died.clock;
}

static inline Bounds *heap_bounds(const HeapBlock *block)
{
    return (Bounds *)BOUNDS_TABLE + (block - heap_blocks);
}

Bool heap_init(void);

/* All zeros but for its tag. NULL if there is no room. */
HeapBlock *heap_new_record(void);

HeapBlock *heap_add(Addr start, SizeT size, Bool custom, Occasion born);
void heap_resize(HeapBlock *block, SizeT size);
void heap_release(HeapBlock *block, Addr pointer, Occasion died);

/* These return NULL for none. The first gives the latest block that started there. */
HeapBlock *heap_starting_at(Addr start, Bool custom);
HeapBlock *heap_tagged(ULong tag);
HeapBlock *heap_record_tagged(ULong tag); /* of any kind */

/* Generated code calls this with the tags of two pointers that it subtracts in 32 bits. */
void heap_note_relative_link(ULong target, ULong base);

/* The youngest live block that holds the address. It visits every record. */
HeapBlock *heap_latest_around(Addr address);

/* The block that a pointer belongs to, unless its tag is implausible. */
HeapBlock *heap_block_of(Addr pointer, ULong tag);

/* Says whether malloc manages the range. */
void heap_note_mapping(Addr start, SizeT size, Bool managed);

/* Also tells where the answer stops holding. */
Bool heap_manages(Addr address, Addr *until);

#endif
