/* For each byte, its last write and the reads since then that no later read is ordered after.

   A line of 64 bytes is cut into equal cells, as fine as its accesses have needed. So words cost
   an eighth of what bytes do, and what only `memcpy` touches costs next to nothing. */
#ifndef BACKSLICE_DETECTORS_RACES_HISTORY_H
#define BACKSLICE_DETECTORS_RACES_HISTORY_H

#include "detectors/races/order.h"

typedef struct __attribute__((packed)) {
    Stamp stamp;
    UInt context; /* an AccessContext, as a number of stacks.h */
} Visit;

typedef enum {
    VISIT_READ,
    VISIT_WRITE,
    VISIT_ATOMIC, /* reads and writes. From then on nothing races on these bytes */
    VISIT_FREE    /* a write, to only those lines that have a history */
} VisitKind;

typedef struct {
    Visit earlier; /* its stamp is 0 if there is no conflict */
    Bool wrote;
    Addr address;
} Conflict;

Bool history_init(void);

/* A read is also ordered after the write that it sees. That is how atomic loads and stores
   synchronise, which are plain moves on x86-64, and it spares a race's consequences a report. */
Conflict history_visit(Lane *lane, Addr address, SizeT size, VisitKind kind, Visit visit);

void history_forget(Addr address, SizeT size);

/* The rest is here so that the usual case can be inlined. */

enum {
    LINE_SHIFT = 6,
    LINE_SIZE = 1 << LINE_SHIFT,
    CHUNK_SHIFT = 20,
    LINES_IN_CHUNK = 1 << (CHUNK_SHIFT - LINE_SHIFT)
};

typedef struct Line {
    union {
        ULong atomic; /* a bit for each byte */
        struct Line *next_spare;
    };
    UShort shift; /* of a cell's size */
    UShort depth; /* a cell is the write, and then `depth - 1` reads */
    Visit visits[];
} Line;

#define HISTORY_SPACE (TABLE_SPACE + (1ULL << 40))
#define chunks ((Line ***)HISTORY_SPACE)

static inline Line **chunk_of(Addr address)
{
    return address < SHADOW_SPAN ? chunks[address >> CHUNK_SHIFT] : NULL;
}

static inline Line **place_in(Line **chunk, Addr address)
{
    return &chunk[(address >> LINE_SHIFT) % LINES_IN_CHUNK];
}

static inline Visit *cell_at(Line *line, Addr address)
{
    return &line->visits[(address % LINE_SIZE >> line->shift) * line->depth];
}

/* The read that a new one makes needless, or NULL. */
static inline Visit *superseded_read(Visit *cell, UInt depth, const Lane *lane)
{
    if (order_precedes(cell[1].stamp, lane))
        return cell + 1;
    for (Visit *read = cell + 2; read < cell + depth; read++)
        if (order_precedes(read->stamp, lane))
            return read;
    return NULL;
}

/* Notes a read or write of whole cells that needs no decision, and returns whether it was one.
   If not, some cells may have been noted, and to visit them again changes nothing. */
static inline Bool history_try(const Lane *lane, Addr address, SizeT size, Bool writes, Visit visit)
{
    Line **chunk = chunk_of(address);
    Line *line = chunk ? *place_in(chunk, address) : NULL;
    if (!line || (address | size) & ((1 << line->shift) - 1) ||
        address % LINE_SIZE + size > LINE_SIZE)
        return False;
    UInt depth = line->depth, count = size >> line->shift;
    Visit *cell = cell_at(line, address);
    do {
        if (!order_precedes(cell->stamp, lane))
            return False;
        if (writes) {
            for (UInt i = 1; i < depth; i++) {
                if (!order_precedes(cell[i].stamp, lane))
                    return False;
                cell[i].stamp = 0;
            }
            *cell = visit;
        } else {
            Visit *read = superseded_read(cell, depth, lane);
            if (!read)
                return False;
            *read = visit;
        }
        cell += depth;
    } while (--count);
    return True;
}

#endif
