/* The trace, in memory that the tracers and the walker share.

   First comes a catalog that describes each translated block, so that a trace makes sense
   whichever copy of a process wrote it. A trace is read from its end. Each run of a block leaves
   a word for each of its items, then a Trailer. */
#ifndef BACKSLICE_SLICING_TRACE_H
#define BACKSLICE_SLICING_TRACE_H

#include "instrument.h"
#include "replay/passes.h"
#include "slicing/protocol.h"

/* An access's word is its address, or 0 if it did not happen. A choice's is its condition. */
enum { ITEM_READ = 0x40, ITEM_WRITE = 0x80, ITEM_CHOICE = 0xc0, MAX_ITEMS = 48 };

static inline UChar access_item(UChar kind, UInt size) { return kind | min_of(size, 0x3f); }

typedef struct {
    UChar length;
    UChar item_count;
    UChar code[22];
    UChar items[MAX_ITEMS];
} TracedInstruction;

typedef struct {
    Addr start;
    ULong count;
    void *prepared; /* the walker's */
    ULong epoch;    /* the walker's */
    TracedInstruction instructions[];
} TracedBlock;

typedef struct {
    UInt block; /* its offset in the catalog; 0 for a TracedEvent */
    UShort instructions;
    UShort last_items; /* how many the last of them has left */
} Trailer;

typedef struct {
    ULong clock;
    UInt thread;
    UInt kind;
    ULong word[3];
    Trailer trailer;
} TracedEvent;

extern UChar *trace_area;

extern const Instrumenter trace_instrumenter;
extern const Pass trace_pass;
extern const Pass walk_pass;

#endif
