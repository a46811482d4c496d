/* The live set: the bytes whose last writer the walk is looking for.

   Each byte has a Demand. A Cell holds those of eight bytes, so that an operand is one vector. */
#ifndef BACKSLICE_SLICING_LIVE_H
#define BACKSLICE_SLICING_LIVE_H

#include <emmintrin.h>

#include "buffer.h"
#include "slicing/effects.h"

/* 0 for a dead byte. The high half is the nearness: 255 less the distance from the criterion. */
typedef UShort Demand;
typedef __m128i Cell;

enum {
    LABELS = LABEL_VALUES - 1,
    SAVED = 0x40,   /* only a caller wants it, so copying it is a save or a restore */
    WATCHED = 0x80, /* there may be watchers on it (edges.h) */
    NEARNESS = 0xff00,
    ONE_FURTHER = 0x100,
};

enum { PAGE = 4096, CACHED_PAGES = 4096 };

static inline Demand demand_merge(Demand a, Demand b)
{
    return max_of(a & NEARNESS, b & NEARNESS) | ((a | b) & 0xff);
}

static inline Cell cell_merge(Cell a, Cell b)
{
    return _mm_or_si128(_mm_max_epu8(a, b),
                        _mm_and_si128(_mm_or_si128(a, b), _mm_set1_epi16(0xff)));
}

static inline Cell cell_dead_lanes(Cell cell) { return _mm_cmpeq_epi16(cell, _mm_setzero_si128()); }
static inline Bool cell_is_dead(Cell cell)
{
    return _mm_movemask_epi8(cell_dead_lanes(cell)) == 0xffff;
}

/* A bit for each live byte. */
static inline UInt live_mask(Cell cell)
{
    return ~_mm_movemask_epi8(_mm_packs_epi16(cell_dead_lanes(cell), cell_dead_lanes(cell))) & 0xff;
}

/* The part of the operand from its first live byte to its last. */
static inline Operand live_part(Operand operand, Cell cell)
{
    UInt first = __builtin_ctz(live_mask(cell));
    operand.offset += first;
    operand.size = 32 - __builtin_clz(live_mask(cell)) - first;
    return operand;
}

static inline Demand cell_demand(Cell cell)
{
    cell = cell_merge(cell, _mm_srli_si128(cell, 8));
    cell = cell_merge(cell, _mm_srli_si128(cell, 4));
    return _mm_cvtsi128_si32(cell_merge(cell, _mm_srli_si128(cell, 2)));
}

extern Cell first_lanes[CELL + 1];

static inline Cell cell_of(Demand demand, UInt size)
{
    return _mm_and_si128(_mm_set1_epi16(demand), first_lanes[size]);
}

/* Returns the demands there, and leaves the bytes dead. */
static inline Cell lanes_take(Demand *lanes, UInt size)
{
    Cell all = _mm_loadu_si128((Cell *)lanes), taken = _mm_and_si128(all, first_lanes[size]);
    _mm_storeu_si128((Cell *)lanes, _mm_xor_si128(all, taken));
    return taken;
}

static inline void lanes_want(Demand *lanes, Cell cell)
{
    _mm_storeu_si128((Cell *)lanes, cell_merge(_mm_loadu_si128((Cell *)lanes), cell));
}

typedef struct {
    Addr number;
    Demand *lanes; /* NULL while the whole page is dead */
} CachedPage;

extern CachedPage page_cache[CACHED_PAGES];

Cell memory_take_slowly(Addr address, UInt size);
void memory_want_slowly(Addr address, UInt size, Cell cell);

static inline Cell memory_take(Addr address, UInt size)
{
    const CachedPage *page = &page_cache[address / PAGE % CACHED_PAGES];
    if (page->number != address / PAGE || address % PAGE + size > PAGE)
        return memory_take_slowly(address, size);
    return page->lanes ? lanes_take(page->lanes + address % PAGE, size) : _mm_setzero_si128();
}

static inline void memory_want(Addr address, UInt size, Cell cell)
{
    const CachedPage *page = &page_cache[address / PAGE % CACHED_PAGES];
    if (page->number != address / PAGE || address % PAGE + size > PAGE || !page->lanes)
        memory_want_slowly(address, size, cell);
    else
        lanes_want(page->lanes + address % PAGE, cell);
}

Demand *memory_lanes_slowly(Addr address, Bool create);

/* Without `create`, those of a dead page must stay dead. NULL if they lie on two pages. */
static inline Demand *memory_lanes(Addr address, UInt size, Bool create)
{
    const CachedPage *page = &page_cache[address / PAGE % CACHED_PAGES];
    if (UNLIKELY(address % PAGE + size > PAGE))
        return NULL;
    if (LIKELY(page->number == address / PAGE && page->lanes))
        return page->lanes + address % PAGE;
    return memory_lanes_slowly(address, create);
}

/* Nobody writes the constant spans, so they never become live. */
void live_init(const Span *constants, UInt count);
Bool memory_is_constant(Addr address);

/* Takes each run of live bytes that have the same labels. `visit` may be NULL. */
typedef void (*RunVisitor)(Addr start, Addr end, Demand demand);
void memory_take_range(Addr start, ULong size, RunVisitor visit);

Bool memory_is_dead(void);

/* Adds an AddressRange for each run of live bytes. */
void memory_list_live(Buffer *ranges);

#endif
