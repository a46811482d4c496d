#include "detectors/heap.h"

#include "detectors/frames.h"
#include "detectors/pages.h"

enum { MOST_RECORDS = 1 << 28, FEWEST_BETWEEN_SWEEPS = 1 << 15, NEARBY = 4096 };

static VgHashTable *by_start;
static RangeMap *managed;
static HeapBlock *unused;
static ULong serial;
static ULong next_sweep = FEWEST_BETWEEN_SWEEPS;
static ULong pages_swept;

Bool heap_init(void)
{
    if (!shadow_reserve(TABLE_SPACE, 1ULL << 36))
        return False;
    by_start = VG_(HT_construct)("heap");
    managed = VG_(newRangeMap)(VG_(malloc), "managed", VG_(free), False);
    detect_status.records = 1;
    heap_bounds(heap_blocks)->size = tracking(TRACK_EVERY_OTHER_ACCESS) ? 0 : SHADOW_SPAN;
    return True;
}

static UWord key_of(Addr start, Bool custom) { return start | (UWord)custom << 63; }

HeapBlock *heap_starting_at(Addr start, Bool custom)
{
    return VG_(HT_lookup)(by_start, key_of(start, custom));
}

HeapBlock *heap_record_tagged(ULong tag)
{
    ULong number = (UInt)tag / sizeof(Bounds);
    return tag && number < detect_status.records && heap_blocks[number].tag == tag
               ? &heap_blocks[number]
               : NULL;
}

HeapBlock *heap_tagged(ULong tag)
{
    HeapBlock *block = heap_record_tagged(tag);
    return block && block->kind == RECORD_HEAP ? block : NULL;
}

void heap_note_relative_link(ULong target, ULong base)
{
    HeapBlock *one = heap_record_tagged(target), *other = heap_record_tagged(base);
    if (one && other)
        one->has_relative_links = other->has_relative_links = True;
}

HeapBlock *heap_latest_around(Addr address)
{
    HeapBlock *latest = NULL;
    for (HeapBlock *block = heap_blocks; block < heap_blocks + detect_status.records; block++)
        if (address - block->start < block->size && heap_is_live(block) &&
            (!latest || block->born.clock > latest->born.clock))
            latest = block;
    return latest;
}

HeapBlock *heap_block_of(Addr pointer, ULong tag)
{
    HeapBlock *block = heap_tagged(tag);
    if (!block || pointer - block->start < block->size)
        return block;
    /* A pointer outside a freed block was rebased by arithmetic that we could not follow. */
    if (!heap_is_live(block))
        return pointer == block->start ? block : NULL;
    /* A 32-bit offset has lost its tag, and can lead from this block to any other. */
    if (block->has_relative_links && pointer != block->start + block->size)
        return NULL;
    /* An offset can keep a tag by mistake, and carry it to a stack or a global. */
    Addr until;
    Bool plausible = pointer - (block->start - NEARBY) < block->size + 2 * NEARBY ||
                     heap_manages(pointer, &until) || !guest_accessible(pointer, 1, VKI_PROT_READ);
    return plausible ? block : NULL;
}

static void mark_tags(const ULong *tag, SizeT count)
{
    for (const ULong *end = tag + count; tag < end; tag++) {
        HeapBlock *block = *tag ? heap_record_tagged(*tag) : NULL;
        if (block)
            block->marks = True;
    }
}

static void mark_tags_in_memory(Addr start, Addr end)
{
    mark_tags(tag_at(start), (end - start) / 8);
    pages_swept += (end - start) / VKI_PAGE_SIZE;
}

static void mark_tags_in_registers(const SavedShadows *shadows, const GuestState *state UNUSED)
{
    mark_tags((const ULong *)&shadows->tags, sizeof shadows->tags / 8);
}

/* Reuses the records of freed blocks that no pointer names any more. So memory follows the blocks
   that matter, not all that there ever were, and yet no stale pointer is forgotten. */
static void sweep(void)
{
    for (ULong i = 1; i < detect_status.records; i++)
        heap_blocks[i].marks = False;
    pages_swept = 0;
    if (tracking(TRACK_PROVENANCE)) {
        pages_visit_all(mark_tags_in_memory);
        frames_visit_registers(mark_tags_in_registers);
    }
    ULong kept = 0;
    unused = NULL;
    for (HeapBlock *block = heap_blocks + detect_status.records - 1; block > heap_blocks; block--) {
        if (heap_is_live(block) || block->marks ||
            (block->listed && (block->custom || block->kind != RECORD_HEAP))) {
            kept++;
            continue;
        }
        if (block->listed)
            VG_(HT_remove)(by_start, block->key);
        *block = (HeapBlock){.next = unused};
        unused = block;
    }
    next_sweep = kept + max_of(FEWEST_BETWEEN_SWEEPS, max_of(kept / 2, 8 * pages_swept));
}

static HeapBlock *unused_record(void)
{
    if (!unused && detect_status.records >= min_of(next_sweep, MOST_RECORDS))
        sweep();
    HeapBlock *block = unused;
    if (block)
        unused = block->next;
    else if (detect_status.records < MOST_RECORDS)
        block = &heap_blocks[detect_status.records++];
    else
        detect_status.problem = PROBLEM_TOO_MANY_BLOCKS;
    return block;
}

/* The four bits at each end are zero, so a difference survives scaling by an element's size. */
static ULong new_tag(const HeapBlock *block)
{
    ULong noise = ++serial * 0x9e3779b97f4a7c15ULL;
    noise = (noise ^ noise >> 29) * 0xbf58476d1ce4e5b9ULL;
    return (noise >> 36 | 1 << 27) << 32 | (block - heap_blocks) * sizeof(Bounds);
}

HeapBlock *heap_new_record(void)
{
    HeapBlock *block = unused_record();
    if (block)
        *block = (HeapBlock){.tag = new_tag(block)};
    return block;
}

HeapBlock *heap_add(Addr start, SizeT size, Bool custom, Occasion born)
{
    HeapBlock *block = heap_new_record();
    if (!block)
        return NULL;
    HeapBlock *earlier = VG_(HT_remove)(by_start, key_of(start, custom));
    if (earlier) {
        earlier->listed = False;
        if (heap_is_live(earlier)) /* a pool was reset, or another thread's realloc is ending */
            heap_release(earlier, start, (Occasion){born.clock, born.thread, 0, 0});
    }
    *block = (HeapBlock){.key = key_of(start, custom), .tag = block->tag, .start = start,
                         .born = born, .custom = custom, .listed = True};
    VG_(HT_add_node)(by_start, block);
    heap_resize(block, size);
    return block;
}

void heap_resize(HeapBlock *block, SizeT size)
{
    block->size = size;
    *heap_bounds(block) = (Bounds){block->start, tracking(TRACK_EVERY_BLOCK_ACCESS) ? 0 : size};
}

void heap_release(HeapBlock *block, Addr pointer, Occasion died)
{
    block->died = died;
    block->freed_at = pointer - block->start;
    heap_bounds(block)->size = 0;
}

void heap_note_mapping(Addr start, SizeT size, Bool is_managed)
{
    if (size)
        VG_(bindRangeMap)(managed, start, start + size - 1, is_managed);
}

Bool heap_manages(Addr address, Addr *until)
{
    UWord first, last, is_managed;
    VG_(lookupRangeMap)(&first, &last, &is_managed, managed, address);
    *until = last + 1 ? last + 1 : last;
    return is_managed;
}
