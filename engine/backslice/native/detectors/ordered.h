/* Maps from addresses, in which the nearest entry can be found. */
#ifndef BACKSLICE_DETECTORS_ORDERED_H
#define BACKSLICE_DETECTORS_ORDERED_H

#include "core.h"
#include "pub_tool_wordfm.h"

/* NULL is an empty map. */
static inline void ordered_add(WordFM **map, Addr key, void *value)
{
    if (!*map)
        *map = VG_(newFM)(VG_(malloc), "ordered", VG_(free), NULL);
    VG_(addToFM)(*map, key, (UWord)value);
}

/* The value with the greatest key that is not above this one, or NULL. */
static inline void *ordered_floor(const WordFM *map, Addr key)
{
    UWord value = 0;
    if (map && !VG_(lookupFM)(map, NULL, &value, key))
        VG_(findBoundsFM)(map, NULL, &value, NULL, NULL, 0, 0, ~0UL, 0, key);
    return (void *)value;
}

static inline void ordered_remove(WordFM *map, Addr key) { VG_(delFromFM)(map, NULL, NULL, key); }

#endif
