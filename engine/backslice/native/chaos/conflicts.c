#include "chaos/conflicts.h"

#include "chaos/exchange.h"
#include "chaos/runners.h"

enum {
    THREAD_BITS = 13,
    SHADOW_PAGE = 4096,
    MAX_SHADOW_PAGES = 32768, /* 256 MB, for 128 MB of the program's memory */
    PAGE_INDEX_SIZE = 2 * MAX_SHADOW_PAGES,
    PAIR_INDEX_SIZE = 2 * MAX_PAIRS,
};

typedef struct {
    UInt site : 18;
    UInt thread : THREAD_BITS;
    UInt is_latest : 1; /* of `other`: it came after `write` */
} Access;

typedef struct {
    Access write;
    Access other; /* the latest read, or the atomic access before `write`: a lock before its unlock */
} Cell;

typedef struct {
    Addr number;
    Cell *cells;
} Page;

typedef struct {
    Page pages[PAGE_INDEX_SIZE];
    UInt page_count;
    UInt pair_index[PAIR_INDEX_SIZE]; /* one more than the index in the report */
    PrivateStack stacks[MAX_WAITERS];
} Shadow;

PrivateStack private_stack;
static Shadow *shadow;

void conflicts_init(void)
{
    for (UInt i = 0; shadow && i < PAGE_INDEX_SIZE; i++)
        if (shadow->pages[i].cells)
            VG_(free)(shadow->pages[i].cells);
    if (shadow)
        VG_(free)(shadow);
    shadow = VG_(calloc)("conflicts", 1, sizeof *shadow);
}

void conflicts_thread_starts(ThreadId tid)
{
    Addr top = VG_(thread_get_stack_max)(tid), sp = VG_(get_SP)(tid);
    Addr start = top - VG_(thread_get_stack_size)(tid);
    shadow->stacks[tid] = (PrivateStack){start, start < sp && sp <= top ? sp - start : 0};
}

void conflicts_thread_runs(ThreadId tid) { private_stack = shadow->stacks[tid]; }

void conflicts_share_stack(ThreadId tid, Addr address)
{
    PrivateStack *stack = &shadow->stacks[tid];
    if (address - stack->start < stack->size)
        stack->size = address - stack->start;
}

/* Only the first use of a page is worth asking whose stack it is. */
static void share_if_stack(Addr address)
{
    for (ThreadId tid = 1; tid < runner_limit; tid++)
        if (runners[tid].number && &runners[tid] != running &&
            address + VG_STACK_REDZONE_SZB >= VG_(get_SP)(tid))
            conflicts_share_stack(tid, address - address % SHADOW_PAGE);
}

static Cell *find_cell(Addr address)
{
    Addr number = address / SHADOW_PAGE;
    UInt slot = number * 0x9e3779b97f4a7c15 >> 32 & (PAGE_INDEX_SIZE - 1);
    while (shadow->pages[slot].cells && shadow->pages[slot].number != number)
        slot = (slot + 1) % PAGE_INDEX_SIZE;
    Page *page = &shadow->pages[slot];
    if (!page->cells) {
        if (shadow->page_count == MAX_SHADOW_PAGES)
            return NULL;
        shadow->page_count++;
        *page = (Page){number, VG_(calloc)("cells", SHADOW_PAGE / GRANULE, sizeof(Cell))};
        share_if_stack(address);
    }
    return &page->cells[address % SHADOW_PAGE / GRANULE];
}

static void add_pair(UInt earlier, UInt later, Bool adjacent)
{
    UInt slot = scramble((ULong)earlier << 32 | later) % PAIR_INDEX_SIZE;
    for (; shadow->pair_index[slot]; slot = (slot + 1) % PAIR_INDEX_SIZE) {
        Pair *pair = &report->pairs[shadow->pair_index[slot] - 1];
        if (pair->earlier == earlier && pair->later == later) {
            pair->adjacent |= adjacent;
            return;
        }
    }
    if (report->header.pairs == MAX_PAIRS)
        return;
    report->pairs[report->header.pairs] = (Pair){earlier, later, adjacent};
    shadow->pair_index[slot] = ++report->header.pairs;
    report->sites[earlier].flags |= SITE_SHARED;
    report->sites[later].flags |= SITE_SHARED;
}

static inline void compare(Access earlier, Access now, Bool adjacent)
{
    if (earlier.thread != now.thread && earlier.site)
        add_pair(earlier.site, now.site, adjacent);
}

void conflicts_note(Addr address, Site *site)
{
    Cell *cell = find_cell(address);
    if (!cell)
        return;
    Access now = {site - report->sites, running->number % (1 << THREAD_BITS), True};
    Bool was_read = cell->other.is_latest;
    if (!(site->flags & SITE_WRITES)) {
        compare(cell->write, now, !was_read || cell->other.thread != now.thread);
        cell->other = now;
        return;
    }
    compare(cell->write, now, !was_read);
    compare(cell->other, now, was_read);
    if (site->flags & SITE_ATOMIC && report->sites[cell->write.site].flags & SITE_ATOMIC)
        cell->other = cell->write;
    cell->other.is_latest = False;
    cell->write = now;
}
