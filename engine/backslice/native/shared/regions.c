#include "shared/regions.h"

UChar region_filter[REGION_FILTER_SIZE];

static RangeMap *regions;

Bool regions_exist(void) { return regions && VG_(sizeRangeMap)(regions) > 1; }
Bool regions_have_existed(void) { return regions != NULL; }

static Region region_at(Addr address)
{
    UWord first, last, kind;
    VG_(lookupRangeMap)(&first, &last, &kind, regions, address);
    return (Region){first, max_of(last, last + 1), kind};
}

RegionKind region_kind(Addr address) { return regions ? region_at(address).kind : REGION_NONE; }

Region region_within(Addr start, Addr end)
{
    while (regions && start < end) {
        Region found = region_at(start);
        if (found.kind)
            return (Region){start, min_of(found.end, end), found.kind};
        start = found.end;
    }
    return (Region){end, end, REGION_NONE};
}

/* An access can also reach in from the page before. */
static void set_filter(Addr start, Addr end, UChar value)
{
    SizeT first = (start / VKI_PAGE_SIZE - 1) % REGION_FILTER_SIZE;
    SizeT count = min_of((end - start) / VKI_PAGE_SIZE + 1, REGION_FILTER_SIZE);
    SizeT before_wrap = min_of(count, REGION_FILTER_SIZE - first);
    VG_(memset)(region_filter + first, value, before_wrap);
    VG_(memset)(region_filter, value, count - before_wrap);
}

void regions_set(Addr start, Addr end, RegionKind kind)
{
    if (!regions)
        regions = VG_(newRangeMap)(VG_(malloc), "regions", VG_(free), REGION_NONE);
    if (kind == REGION_NONE)
        FOR_REGIONS(old, start, end)
            set_filter(old.start, old.end, False);
    VG_(bindRangeMap)(regions, start, end - 1, kind);
    if (kind == REGION_NONE) /* Other regions may use the same entries. */
        FOR_REGIONS(other, 0, ~0UL)
            set_filter(other.start, other.end, True);
    else
        set_filter(start, end, True);
}
