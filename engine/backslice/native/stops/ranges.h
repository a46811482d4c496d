/* Sets of addresses, as sorted and disjoint ranges. */
#ifndef BACKSLICE_RANGES_H
#define BACKSLICE_RANGES_H

#include "core.h"
#include "protocol.h"

typedef struct {
    const AddressRange *range;
    SizeT count;
} Ranges;

static inline Bool ranges_contain(Ranges ranges, Addr address)
{
    SizeT low = 0, high = ranges.count;
    while (low < high) {
        SizeT middle = (low + high) / 2;
        if (address < ranges.range[middle].start)
            high = middle;
        else if (address >= ranges.range[middle].end)
            low = middle + 1;
        else
            return True;
    }
    return False;
}

#endif
