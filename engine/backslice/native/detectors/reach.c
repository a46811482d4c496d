#include "detectors/reach.h"

#include "detectors/frames.h"
#include "detectors/heap.h"
#include "detectors/hooks.h"
#include "detectors/pages.h"
#include "detectors/stacks.h"

typedef struct {
    HeapBlock **blocks;
    SizeT count;
} BlockList;

/* By address. A custom allocator's blocks lie within malloc's, so they have a list of their own. */
static BlockList sorted[2];
static BlockList pending;
static UChar mark;
static const HeapBlock *leader;

static Int compare_starts(const void *left, const void *right)
{
    Addr a = (*(HeapBlock *const *)left)->start, b = (*(HeapBlock *const *)right)->start;
    return a < b ? -1 : a > b;
}

static HeapBlock *containing(const BlockList *list, Addr address)
{
    if (!list->count || address < list->blocks[0]->start)
        return NULL;
    SizeT low = 0, high = list->count;
    while (high - low > 1) {
        SizeT middle = low + (high - low) / 2;
        *(list->blocks[middle]->start <= address ? &low : &high) = middle;
    }
    HeapBlock *block = list->blocks[low];
    return address - block->start < max_of(block->size, 1) ? block : NULL;
}

static void reach(HeapBlock *block)
{
    if (!block || block == leader || !heap_is_live(block) || block->marks & (REACHABLE | mark))
        return;
    if (mark & LIBRARY_OWNED && !code_is(stacks_caller(block->born.stack), CODE_SYSTEM))
        return;
    if (!block->marks)
        pending.blocks[pending.count++] = block;
    block->marks |= mark;
}

/* glibc's own lists point at the header of the next chunk, which overlaps a block's last word. */
static Bool is_next_header(const HeapBlock *block, Addr value)
{
    return value > block->start && value % 16 == 0 && value + 8 >= block->start + block->size;
}

static Bool in_library_data;

static void consider(ULong value, ULong tag)
{
    HeapBlock *block = containing(&sorted[0], value);
    if (block && !(in_library_data && !tag && is_next_header(block, value)))
        reach(block);
    reach(containing(&sorted[1], value));
    reach(heap_tagged(tag));
}

static void scan(Addr start, Addr end)
{
    for (Addr at = VG_ROUNDUP(start, 8); at + 8 <= end; at += 8) {
        if (*(const ULong *)at && !*undefined_at(at))
            consider(*(const ULong *)at, *tag_at(at));
        /* A pointer in a packed struct is known by its tag. */
        for (Addr odd = at + 1; *tag_at(at) && odd < at + 8 && odd + 8 <= end; odd++)
            if (!*undefined_at(odd))
                reach(heap_tagged(*tag_at(odd)));
    }
}

static void scan_pending(void)
{
    while (pending.count) {
        const HeapBlock *block = pending.blocks[--pending.count];
        pages_visit(block->start, block->start + block->size, scan);
    }
}

static void scan_roots(Addr start, Addr end)
{
    for (Addr until; start < end; start = until) {
        Bool managed = heap_manages(start, &until) && !detect_setup.midway;
        until = min_of(until, end);
        in_library_data = code_is(start, CODE_SYSTEM);
        if (!managed)
            scan(start, until);
        in_library_data = False;
    }
}

static void scan_library_roots(Addr start, Addr end)
{
    const NSegment *segment = VG_(am_find_nsegment)(start);
    if (code_is(start, CODE_SYSTEM) || !(segment->kind == SkFileC || code_is(start, CODE_PROGRAM)))
        scan_roots(start, end);
}

static void scan_registers(const SavedShadows *shadows, const GuestState *state)
{
    const ULong *values = (const ULong *)state, *tags = (const ULong *)&shadows->tags;
    const ULong *undefined = (const ULong *)&shadows->undefined;
    for (Int i = GUEST_OFFSET(guest_RAX) / 8; i <= GUEST_OFFSET(guest_R15) / 8; i++)
        if (!undefined[i])
            consider(values[i], tags[i]);
    /* A thread that was stopped anywhere may hold its only copy in a vector. */
    for (Int i = GUEST_OFFSET(guest_YMM0) / 8; i < GUEST_OFFSET(guest_YMM16) / 8; i++)
        if (shadows != frames_own_shadows())
            consider(values[i], tags[i]);
}

/* What is left is lost. Each block that no other has led to leads all that it points to. */
static void find_leaders(const BlockList *list)
{
    enum { HAS_LED = 8 };
    mark = HELD_BY_LOST;
    for (SizeT i = 0; i < list->count; i++) {
        HeapBlock *block = list->blocks[i];
        if (block->marks)
            continue;
        block->marks = HAS_LED;
        leader = pending.blocks[pending.count++] = block;
        scan_pending();
    }
    leader = NULL;
}

void reach_mark(void)
{
    BlockList *lists[] = {&sorted[0], &sorted[1], &pending};
    for (Int i = 0; i < 3; i++)
        *lists[i] = (BlockList){VG_(malloc)("reach", detect_status.records * sizeof(HeapBlock *)), 0};
    for (HeapBlock *block = heap_blocks + 1; block < heap_blocks + detect_status.records; block++) {
        block->marks = 0;
        if (heap_is_live(block))
            sorted[block->custom].blocks[sorted[block->custom].count++] = block;
    }
    for (Int i = 0; i < 2; i++)
        VG_(ssort)(sorted[i].blocks, sorted[i].count, sizeof(HeapBlock *), compare_starts);

    frames_forget_dead_stacks();
    mark = REACHABLE | LIBRARY_OWNED;
    pages_visit_all(scan_library_roots);
    scan_pending();
    mark = REACHABLE;
    for (SizeT i = 0; i < sorted[0].count; i++)
        if (sorted[0].blocks[i]->marks)
            pending.blocks[pending.count++] = sorted[0].blocks[i];
    pages_visit_all(scan_roots);
    frames_visit_registers(scan_registers);
    scan_pending();
    find_leaders(&sorted[0]);
    find_leaders(&sorted[1]);
    for (Int i = 0; i < 3; i++)
        VG_(free)(lists[i]->blocks);
}
