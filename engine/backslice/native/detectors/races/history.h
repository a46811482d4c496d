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

/* The usual case, in which nothing is to be decided. They return whether that was so. */
Bool history_try_read(const Lane *lane, Addr address, SizeT size, Stamp stamp, UInt context);
Bool history_try_write(const Lane *lane, Addr address, SizeT size, Stamp stamp, UInt context);

/* A read is also ordered after the write that it sees. That is how atomic loads and stores
   synchronise, which are plain moves on x86-64, and it spares a race's consequences a report. */
Conflict history_visit(Lane *lane, Addr address, SizeT size, VisitKind kind, Visit visit);

void history_forget(Addr address, SizeT size);

#endif
