#include "slicing/live.h"

#include "pub_tool_oset.h"

typedef struct {
    Addr number;
    Demand lanes[PAGE + CELL];
} Page;

Cell first_lanes[CELL + 1];
CachedPage page_cache[CACHED_PAGES];

static OSet *pages;
static Span *constants;
static UInt constant_count;
static Page sink; /* stands for every constant page */

void live_init(const Span *spans, UInt count)
{
    for (UInt size = 0; size <= CELL; size++)
        VG_(memset)(&first_lanes[size], 0xff, size * sizeof(Demand));
    pages = VG_(OSetGen_Create)(0, NULL, VG_(malloc), "live pages", VG_(free));
    constants = VG_(malloc)("constants", count * sizeof *spans + 1);
    VG_(memcpy)(constants, spans, count * sizeof *spans);
    constant_count = count;
}

Bool memory_is_constant(Addr address)
{
    for (UInt i = 0; i < constant_count; i++)
        if (address - constants[i].address < constants[i].size)
            return True;
    return False;
}

static Demand *lanes_at(Addr address, Bool create)
{
    Addr number = address / PAGE;
    CachedPage *cached = &page_cache[number % CACHED_PAGES];
    if (cached->number != number) {
        Page *page = VG_(OSetGen_Lookup)(pages, &number);
        *cached = (CachedPage){number, page ? page->lanes : NULL};
    }
    if (!cached->lanes && create) {
        Page *page = &sink;
        if (!memory_is_constant(address)) {
            page = VG_(OSetGen_AllocNode)(pages, sizeof *page);
            page->number = number;
            VG_(OSetGen_Insert)(pages, page);
        }
        cached->lanes = page->lanes;
    }
    return cached->lanes ? cached->lanes + address % PAGE : NULL;
}

Demand *memory_lanes_slowly(Addr address, Bool create)
{
    static Demand dead[CELL];
    Demand *lanes = lanes_at(address, create);
    return lanes ? lanes : dead;
}

Cell memory_take_slowly(Addr address, UInt size)
{
    Demand taken[2 * CELL] = {0};
    for (UInt done = 0, part; done < size; done += part) {
        part = min_of(size - done, PAGE - (address + done) % PAGE);
        Demand *lanes = lanes_at(address + done, False);
        if (lanes)
            _mm_storeu_si128((Cell *)&taken[done], lanes_take(lanes, part));
    }
    return _mm_loadu_si128((Cell *)taken);
}

void memory_want_slowly(Addr address, UInt size, Cell cell)
{
    Demand wanted[2 * CELL] = {0};
    _mm_storeu_si128((Cell *)wanted, cell);
    for (UInt done = 0, part; done < size; done += part) {
        part = min_of(size - done, PAGE - (address + done) % PAGE);
        lanes_want(lanes_at(address + done, True),
                   _mm_and_si128(_mm_loadu_si128((Cell *)&wanted[done]), first_lanes[part]));
    }
}

static void take_runs(Page *page, Addr start, Addr end, RunVisitor visit)
{
    while (start < end) {
        Addr first = start;
        Demand demand = page->lanes[start % PAGE];
        for (; start < end && !((page->lanes[start % PAGE] ^ demand) & LABELS); start++) {
            demand = demand_merge(demand, page->lanes[start % PAGE]);
            page->lanes[start % PAGE] = 0;
        }
        if (demand && visit)
            visit(first, start, demand);
    }
}

void memory_take_range(Addr start, ULong size, RunVisitor visit)
{
    Addr end = start + size;
    for (Addr number = start / PAGE;; number++) {
        VG_(OSetGen_ResetIterAt)(pages, &number); /* the visitor may add pages */
        Page *page = VG_(OSetGen_Next)(pages);
        if (!page || page->number * PAGE >= end)
            return;
        number = page->number;
        take_runs(page, max_of(start, number * PAGE), min_of(end, (number + 1) * PAGE), visit);
    }
}

void memory_list_live(Buffer *ranges)
{
    AddressRange *last = NULL;
    VG_(OSetGen_ResetIter)(pages);
    for (const Page *page; (page = VG_(OSetGen_Next)(pages));) {
        for (Addr at = page->number * PAGE; at < (page->number + 1) * PAGE; at++) {
            if (!page->lanes[at % PAGE])
                continue;
            if (!last || last->end != at)
                last = buffer_append(ranges, &(AddressRange){at, at}, sizeof *last);
            last->end++;
        }
    }
}

/* Frees the dead pages that it meets, so that asking often costs little. */
Bool memory_is_dead(void)
{
    for (;;) {
        VG_(OSetGen_ResetIter)(pages);
        Page *page = VG_(OSetGen_Next)(pages);
        if (!page)
            return True;
        for (UInt i = 0; i < PAGE; i += CELL)
            if (!cell_is_dead(_mm_loadu_si128((Cell *)&page->lanes[i])))
                return False;
        page_cache[page->number % CACHED_PAGES] = (CachedPage){page->number, NULL};
        VG_(OSetGen_FreeNode)(pages, VG_(OSetGen_Remove)(pages, &page->number));
    }
}
