#include "detectors/pages.h"

#include "guest.h"

enum { BATCH = 512, WORTH_ASKING = 1 << 20, PRESENT_OR_SWAPPED_SHIFT = 62 };

static void visit_touched(Addr start, Addr end, PageVisitor visit)
{
    Long fd = host_syscall(__NR_open, (UWord) "/proc/self/pagemap", VKI_O_RDONLY, 0, 0);
    ULong entries[BATCH];
    for (Addr first = VG_PGROUNDDN(start); first < end; first += BATCH * VKI_PAGE_SIZE) {
        Bool known = host_syscall(__NR_pread64, fd, (UWord)entries, sizeof entries,
                                  first / VKI_PAGE_SIZE * sizeof *entries) == sizeof entries;
        for (Addr i = 0, page = first; i < BATCH && page < end; i++, page += VKI_PAGE_SIZE)
            if (!known || entries[i] >> PRESENT_OR_SWAPPED_SHIFT)
                visit(max_of(page, start), min_of(page + VKI_PAGE_SIZE, end));
    }
    host_syscall(__NR_close, fd, 0, 0, 0);
}

/* To read a mapping beyond the end of its file is a fault. */
static Addr end_of_file(const NSegment *segment)
{
    struct vg_stat status;
    const HChar *name = VG_(am_get_filename)(segment);
    if (!name || sr_isError(VG_(stat)(name, &status)))
        return segment->end + 1;
    return segment->start + VG_PGROUNDUP(status.size - min_of(status.size, segment->offset));
}

void pages_visit(Addr start, Addr end, PageVisitor visit)
{
    while (start < end) {
        const NSegment *segment = VG_(am_find_nsegment)(start);
        if (!segment)
            return;
        Addr stop = min_of(end, segment->end + 1);
        if (segment->kind == SkAnonC && segment->hasR) {
            if (stop - start < WORTH_ASKING)
                visit(start, stop);
            else
                visit_touched(start, stop, visit);
        } else if (segment->kind == SkFileC && segment->hasR && segment->hasW) {
            visit(start, max_of(start, min_of(stop, end_of_file(segment))));
        }
        start = stop;
    }
}

void pages_visit_all(PageVisitor visit)
{
    Int count;
    const Addr *starts = guest_segments(&count);
    for (Int i = 0; i < count; i++)
        pages_visit(starts[i], VG_(am_find_nsegment)(starts[i])->end + 1, visit);
}
