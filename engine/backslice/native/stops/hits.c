#include "stops/hits.h"

#include "buffer.h"
#include "control.h"

static Buffer hits;
static ULong count, latest_clock;

void hits_add(const HitRecord *hit, const ULong *values, UInt value_count)
{
    if (control_run.flags & RUN_KEEP_LAST && hit->clock != latest_clock)
        hits.size = 0;
    latest_clock = hit->clock;
    *(HitRecord *)buffer_grow(&hits, sizeof *hit) = *hit;
    if (value_count)
        buffer_append(&hits, values, value_count * sizeof *values);
    if (++count == control_run.max_hits)
        control_request_stop(STOP_HITS);
}

const void *hits_take(SizeT *size)
{
    *size = hits.size;
    hits.size = count = 0;
    return hits.data;
}
