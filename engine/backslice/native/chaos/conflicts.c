#include "chaos/conflicts.h"

#include "chaos/exchange.h"
#include "chaos/runners.h"

enum {
    THREAD_BITS = 13,
    SHADOW_PAGE = 4096,
    MAX_SHADOW_PAGES = 16384, /* 384 MB, for 64 MB of the program's memory */
    PAGE_INDEX_SIZE = 2 * MAX_SHADOW_PAGES,
    PAIR_INDEX_SIZE = 2 * MAX_PAIRS,
    MAX_HELD = 8,
    MUTEX_OWNER_OFFSET = 8, /* in glibc's pthread_mutex_t */
};

typedef struct {
    UInt site : 18;
    UInt thread : THREAD_BITS;
    UInt is_latest : 1; /* of a read: it came after the write */
    UShort children;    /* how many threads it had made by then */
    UShort mutexes;     /* a bit for the hash of each that it held */
} Access;

typedef struct {
    Access write;
    Access read;  /* or the atomic access before `write`: a lock before its unlock */
    Access other; /* the latest read of another thread than that one's */
} Cell;

typedef struct {
    Addr number;
    Cell *cells;
} Page;

typedef struct {
    Access now;      /* all but the site of its next access */
    Access creation; /* the same of its creator, at that moment */
    PrivateStack stack;
    Addr last_atomic;
    Addr held[MAX_HELD];
} Accessor;

typedef struct {
    Page pages[PAGE_INDEX_SIZE];
    UInt page_count;
    UInt pair_index[PAIR_INDEX_SIZE]; /* one more than the index in the report */
    Accessor accessors[MAX_WAITERS];
    Access creations[MAX_WAITERS]; /* by the new thread's id, until its first turn */
} Shadow;

PrivateStack private_stack;
static Shadow *shadow;
static Accessor *accessor; /* the running thread's */

void conflicts_init(void)
{
    for (UInt i = 0; shadow && i < PAGE_INDEX_SIZE; i++)
        if (shadow->pages[i].cells)
            VG_(free)(shadow->pages[i].cells);
    if (shadow)
        VG_(free)(shadow);
    shadow = VG_(calloc)("conflicts", 1, sizeof *shadow);
}

void conflicts_thread_created(ULong system_id)
{
    shadow->creations[system_id % MAX_WAITERS] = accessor->now;
    accessor->now.children++;
}

void conflicts_thread_starts(ThreadId tid)
{
    Addr top = VG_(thread_get_stack_max)(tid), sp = VG_(get_SP)(tid);
    Addr start = top - VG_(thread_get_stack_size)(tid);
    shadow->accessors[tid] = (Accessor){
        .now = {.thread = runners[tid].number % (1 << THREAD_BITS), .is_latest = True},
        .creation = shadow->creations[runners[tid].wait.system_id % MAX_WAITERS],
        .stack = {start, start < sp && sp <= top ? sp - start : 0},
    };
}

void conflicts_thread_runs(ThreadId tid)
{
    accessor = &shadow->accessors[tid];
    private_stack = accessor->stack;
}

void conflicts_share_stack(ThreadId tid, Addr address)
{
    PrivateStack *stack = &shadow->accessors[tid].stack;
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
    if (earlier.thread == now.thread || !earlier.site || earlier.mutexes & now.mutexes)
        return;
    if (earlier.thread != accessor->creation.thread || earlier.children > accessor->creation.children)
        add_pair(earlier.site, now.site, adjacent);
}

static void set_held(Addr mutex, Bool is_held)
{
    accessor->now.mutexes = 0;
    for (Addr *each = accessor->held; each < accessor->held + MAX_HELD; each++) {
        if (*each == mutex)
            *each = 0;
        if (!*each && is_held) {
            *each = mutex;
            is_held = False;
        }
        if (*each)
            accessor->now.mutexes |= 1 << scramble(*each) % 16;
    }
}

/* This needs no symbols: a lock is an atomic access followed by a write of the owner, and an
   unlock ends with another atomic access. */
static void follow_mutexes(Addr address, const Site *site)
{
    if (site->flags & SITE_ATOMIC) {
        accessor->last_atomic = address;
        set_held(address, False);
    } else if (address == accessor->last_atomic + MUTEX_OWNER_OFFSET) {
        set_held(accessor->last_atomic, True);
    }
}

void conflicts_note(Addr address, Site *site)
{
    if (site->flags & SITE_IN_RUNTIME && site->flags & SITE_WRITES)
        follow_mutexes(address, site);
    Cell *cell = find_cell(address);
    if (!cell)
        return;
    Access now = accessor->now;
    now.site = site - report->sites;
    if (!(site->flags & SITE_WRITES)) {
        Bool rereads = cell->read.thread == now.thread;
        compare(cell->write, now, !(rereads && cell->read.is_latest));
        if (!rereads)
            cell->other = cell->read;
        cell->read = now;
        return;
    }
    compare(cell->write, now, !cell->read.is_latest);
    compare(cell->read, now, cell->read.is_latest);
    compare(cell->other, now, cell->other.is_latest);
    if (site->flags & SITE_ATOMIC && report->sites[cell->write.site].flags & SITE_ATOMIC)
        cell->read = cell->write;
    cell->read.is_latest = cell->other.is_latest = False;
    cell->write = now;
}
