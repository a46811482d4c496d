/* Which of a recorded program's memory can hold bytes that the log does not have yet. */
#ifndef BACKSLICE_SHARED_REGIONS_H
#define BACKSLICE_SHARED_REGIONS_H

#include "core.h"

typedef enum {
    REGION_NONE,
    REGION_PRIVATE_FILE, /* a large one: each page is logged when it is first touched */
    REGION_SHARED_FILE,  /* this and the next can also change at any moment */
    REGION_SHARED_MEMORY,
} RegionKind;

typedef struct {
    Addr start, end;
    RegionKind kind;
} Region;

static inline Bool region_is_shared(RegionKind kind) { return kind >= REGION_SHARED_FILE; }

/* Replaces whatever was known of these pages. */
void regions_set(Addr start, Addr end, RegionKind kind);

Bool regions_exist(void);
Bool regions_have_existed(void);
RegionKind region_kind(Addr address);

/* The first part of the range that lies in a region. Its kind is REGION_NONE if there is none. */
Region region_within(Addr start, Addr end);

#define FOR_REGIONS(part, from, to)                                                                \
    for (Region part = region_within(from, to); part.kind; part = region_within(part.end, to))

/* For generated code: a byte for each page number, modulo the size. Where it is zero, an access
   that starts in that page touches no region. */
enum { REGION_FILTER_SIZE = 1 << 22 };
extern UChar region_filter[REGION_FILTER_SIZE];

#endif
