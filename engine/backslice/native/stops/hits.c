#include "stops/hits.h"

#include "control.h"

static ULong *words;
static SizeT used, capacity;
static ULong count, latest_clock;

void hits_add(const HitRecord *hit, const ULong *values, UInt value_count)
{
    if (control_run.flags & RUN_KEEP_LAST && hit->clock != latest_clock)
        used = 0;
    latest_clock = hit->clock;

    SizeT needed = used + sizeof *hit / sizeof *words + value_count;
    if (needed > capacity) {
        capacity = 2 * needed;
        words = VG_(realloc)("hits", words, capacity * sizeof *words);
    }
    *(HitRecord *)(words + used) = *hit;
    for (UInt i = 0; i < value_count; i++)
        words[needed - value_count + i] = values[i];
    used = needed;
    if (++count == control_run.max_hits)
        control_request_stop(STOP_HITS);
}

const void *hits_take(SizeT *size)
{
    *size = used * sizeof *words;
    used = count = 0;
    return words;
}
