#include "shared/guards.h"

#include "clock.h"
#include "guest.h"
#include "shared/mirror.h"
#include "shared/regions.h"

enum {
    PAGE = VKI_PAGE_SIZE,
    CHUNK_PAGES = 512, /* opened together: as many as in a huge page, which cannot be split */
    CHUNK = CHUNK_PAGES * PAGE,
    MOST_ISLANDS = 12000, /* each takes two of the 65,530 mappings that Linux allows a process */
    /* Opening and closing a chunk costs about as much as VEX takes for this many instructions. */
    CYCLE_COST = 4000,
    LONGEST_STAY = 64 * CYCLE_COST,
};

typedef struct Chunk {
    struct Chunk *next; /* this and the key are the hash table's */
    UWord number;
    struct Chunk *next_open;
    Bool is_open;
    Bool page_is_open[CHUNK_PAGES];
} Chunk;

ULong guards_close_at = NEVER;

static VgHashTable *chunks;
static Chunk *open_chunks;
static Long islands;       /* runs of pages that are open for good */
static ULong stay;         /* on VEX, after the latest access */
static ULong closed_clock;
static Bool has_failed;    /* some region could not be protected */

Bool guards_are_open(void) { return open_chunks || has_failed; }

static Chunk *chunk_at(Addr address)
{
    static Chunk *latest;
    if (latest && latest->number == address / CHUNK)
        return latest;
    if (!chunks)
        chunks = VG_(HT_construct)("chunks");
    if (!(latest = VG_(HT_lookup)(chunks, address / CHUNK))) {
        latest = VG_(calloc)("chunk", 1, sizeof *latest);
        latest->number = address / CHUNK;
        VG_(HT_add_node)(chunks, latest);
    }
    return latest;
}

static void deny(Addr start, Addr end)
{
    if (start < end && host_syscall(__NR_mprotect, start, end - start, VKI_PROT_NONE, 0) < 0)
        has_failed = True;
}

void guards_remove(Addr start, Addr end)
{
    for (const NSegment *segment; start < end && (segment = VG_(am_find_nsegment)(start));) {
        SizeT size = min_of(end, segment->end + 1) - start;
        host_syscall(__NR_mprotect, start, size, segment_protection(segment), 0);
        start += size;
    }
}

static void allow_chunk(const Chunk *chunk)
{
    FOR_REGIONS(part, chunk->number * CHUNK, (chunk->number + 1) * CHUNK)
        guards_remove(part.start, part.end);
}

static void open_chunk(Chunk *chunk)
{
    if (chunk->is_open)
        return;
    allow_chunk(chunk);
    chunk->is_open = True;
    chunk->next_open = open_chunks;
    open_chunks = chunk;
    if (guards_close_at == NEVER)
        guards_close_at = 0;
}

static void close_chunk(Chunk *chunk)
{
    FOR_REGIONS(part, chunk->number * CHUNK, (chunk->number + 1) * CHUNK) {
        Addr first = part.start;
        for (Addr page = first; part.kind == REGION_PRIVATE_FILE && page < part.end; page += PAGE) {
            if (chunk->page_is_open[page % CHUNK / PAGE]) {
                deny(first, page);
                first = page + PAGE;
            }
        }
        deny(first, part.end);
    }
    chunk->is_open = False;
}

static void mark_page(Chunk *chunk, UInt index, Bool is_open)
{
    if (chunk->page_is_open[index] == is_open)
        return;
    Int neighbours = (index > 0 && chunk->page_is_open[index - 1]) +
                     (index + 1 < CHUNK_PAGES && chunk->page_is_open[index + 1]);
    islands += is_open ? 1 - neighbours : neighbours - 1;
    chunk->page_is_open[index] = is_open;
}

void guards_join(Addr start, Addr end)
{
    FOR_REGIONS(part, start, end)
        deny(part.start, part.end);
    if (!chunks)
        return;
    VG_(HT_ResetIter)(chunks);
    for (Chunk *chunk; (chunk = VG_(HT_Next)(chunks));)
        for (Addr page = max_of(start, chunk->number * CHUNK);
             page < min_of(end, (chunk->number + 1) * CHUNK); page += PAGE)
            mark_page(chunk, page % CHUNK / PAGE, False);
}

void guards_place(Addr start, Addr end)
{
    guards_join(start, end);
    for (const Chunk *chunk = open_chunks; chunk; chunk = chunk->next_open)
        if (chunk->number >= start / CHUNK && chunk->number * CHUNK < end)
            allow_chunk(chunk);
}

Bool guards_cover(Addr address) { return region_kind(address) && !chunk_at(address)->is_open; }

void guards_open(Addr address, SizeT size)
{
    FOR_REGIONS(part, address, address + min_of(size, ~address))
        for (Addr start = part.start - part.start % CHUNK; start < part.end; start += CHUNK)
            open_chunk(chunk_at(start));
}

static Bool open_for_good(Chunk *chunk, Addr page)
{
    if (chunk->page_is_open[page % CHUNK / PAGE])
        return True;
    if (islands >= MOST_ISLANDS || !mirror_has(page))
        return False;
    guards_remove(page, page + PAGE);
    mark_page(chunk, page % CHUNK / PAGE, True);
    return True;
}

/* The stay grows while the guards are closed too soon to pay, and is dropped when they are not. */
static void adapt_stay(ULong clock)
{
    stay = clock - closed_clock < CYCLE_COST ? min_of(2 * stay + CYCLE_COST / 16, LONGEST_STAY) : stay / 2;
}

void guards_pass(Addr address, SizeT size, ULong clock)
{
    for (Addr page = VG_PGROUNDDN(address); page < address + size; page += PAGE) {
        RegionKind kind = region_kind(page);
        if (!kind || (kind == REGION_PRIVATE_FILE && open_for_good(chunk_at(page), page)))
            continue;
        if (!open_chunks)
            adapt_stay(clock);
        open_chunk(chunk_at(page));
        guards_close_at = clock + 1 + stay;
    }
}

void guards_close(Bool may)
{
    guards_close_at = may ? NEVER : clock_now + LONGEST_STAY;
    for (; may && open_chunks; open_chunks = open_chunks->next_open)
        close_chunk(open_chunks);
    closed_clock = clock_now;
}
