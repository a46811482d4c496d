#include "shared/mirror.h"

#include "record/log.h"
#include "record/mappings.h"
#include "record/threads.h"
#include "shared/regions.h"

enum { PAGE = VKI_PAGE_SIZE, RUNS_PER_BYTE_OF_GAP = 8 };

typedef struct Page {
    struct Page *next; /* this and the key are the hash table's */
    UWord number;
    struct Page *newer, *older;
    UChar *bytes; /* NULL for a private page, of which the real memory is the mirror */
} Page;

static VgHashTable *pages;
static Page recent = {.newer = &recent, .older = &recent}; /* a ring of the shared pages */

static Page *find(Addr address) { return pages ? VG_(HT_lookup)(pages, address / PAGE) : NULL; }

Bool mirror_has(Addr address) { return find(address) != NULL; }

static SizeT part_in_page(Addr address, Addr end)
{
    return min_of(end - address, PAGE - address % PAGE);
}

static void unlink_page(Page *page)
{
    page->newer->older = page->older;
    page->older->newer = page->newer;
}

static void link_behind(Page *page, Page *newer)
{
    page->newer = newer;
    page->older = newer->older;
    newer->older = page->older->newer = page;
}

static void mark_used(Page *page)
{
    unlink_page(page);
    link_behind(page, &recent);
}

static void give_bytes(Page *page)
{
    page->bytes = VG_(calloc)("mirror", 1, PAGE);
    link_behind(page, recent.newer);
}

static Page *add(Addr address)
{
    if (!pages)
        pages = VG_(HT_construct)("mirror");
    Page *page = VG_(calloc)("mirror", 1, sizeof *page);
    page->number = address / PAGE;
    VG_(HT_add_node)(pages, page);
    if (region_is_shared(region_kind(address)))
        give_bytes(page);
    return page;
}

/* Visits whichever are fewer: the range's pages, or all that are known. */
static void for_pages(Addr start, Addr end, void (*visit)(Page *page, Addr word), Addr word)
{
    if (!pages)
        return;
    if ((end - start) / PAGE <= VG_(HT_count_nodes)(pages)) {
        for (Addr address = start; address < end; address += PAGE)
            if (find(address))
                visit(find(address), word);
        return;
    }
    UInt count;
    Page **all = (Page **)VG_(HT_to_array)(pages, &count);
    for (UInt i = 0; i < count; i++)
        if (all[i]->number >= start / PAGE && all[i]->number < end / PAGE)
            visit(all[i], word);
    VG_(free)(all);
}

static void drop(Page *page, Addr word UNUSED)
{
    if (page->bytes)
        unlink_page(page);
    VG_(free)(page->bytes);
    VG_(free)(VG_(HT_remove)(pages, page->number));
}

static void shift(Page *page, Addr distance)
{
    VG_(HT_remove)(pages, page->number);
    page->number = (page->number * PAGE + distance) / PAGE;
    VG_(HT_add_node)(pages, page);
}

static void share(Page *page, Addr word UNUSED)
{
    if (!page->bytes)
        give_bytes(page);
    mappings_read(page->number * PAGE, page->bytes, PAGE);
}

void mirror_forget(Addr start, Addr end) { for_pages(start, end, drop, 0); }
void mirror_share(Addr start, Addr end) { for_pages(start, end, share, 0); }

void mirror_move(Addr source, Addr target, SizeT size)
{
    for_pages(source, source + size, shift, target - source);
}

void mirror_add_zeros(Addr start, Addr end)
{
    for (Addr address = start; address < end; address += PAGE)
        add(address);
}

void mirror_add_present(Addr start, Addr end)
{
    mirror_add_zeros(start, end);
    mirror_share(start, end);
}

static void log_part(enum WriteCause cause, Addr address, const UChar *bytes, SizeT size)
{
    MemoryWrite write = {address, cause};
    log_write(STREAM_EVENTS, EVENT_MEMORY, recorded_running(), &write, sizeof write, bytes, size);
}

static SizeT next_difference(const UChar *a, const UChar *b, SizeT from)
{
    for (; from % 8 && a[from] == b[from]; from++) {}
    for (; from < PAGE && from % 8 == 0 && *(ULong *)(a + from) == *(ULong *)(b + from); from += 8) {}
    for (; from < PAGE && a[from] == b[from]; from++) {}
    return from;
}

/* Bytes that did not change keep their origin. In a page with many changes, near ones are joined. */
static void log_differences(Page *page, const UChar *now)
{
    SizeT first = next_difference(page->bytes, now, 0);
    for (UInt runs = 0; first < PAGE; runs++) {
        SizeT end, next = first;
        do {
            end = next + 1;
            next = next_difference(page->bytes, now, end);
        } while (next < PAGE && next - end <= runs / RUNS_PER_BYTE_OF_GAP);
        copy_bytes(page->bytes + first, now + first, end - first);
        log_part(CAUSE_SHARED, page->number * PAGE + first, now + first, end - first);
        first = next;
    }
}

/* `now` is a copy of the real page. */
static void take(Addr address, const UChar *now)
{
    Page *page = find(address);
    if (!page) {
        page = add(address);
        /* Memory begins as zeros, so all else in it is someone's write. */
        Bool is_file = region_kind(address) != REGION_SHARED_MEMORY;
        if (is_file && page->bytes)
            copy_bytes(page->bytes, now, PAGE);
        log_part(CAUSE_FIRST_TOUCH, address, is_file ? now : page->bytes, is_file ? PAGE : 1);
    }
    if (page->bytes)
        log_differences(page, now);
}

static Bool update_page(Addr address)
{
    static ULong now[PAGE / sizeof(ULong)];
    const Page *page = find(address);
    if (page && !page->bytes)
        return True;
    if (mappings_read(address, now, PAGE) < PAGE)
        return False;
    take(address, (const UChar *)now);
    return True;
}

SizeT mirror_update(Addr address, SizeT size)
{
    FOR_REGIONS(part, address, address + size)
        for (Addr page = VG_PGROUNDDN(part.start); page < part.end; page += PAGE)
            if (!update_page(page))
                return max_of(page, address) - address;
    return size;
}

SizeT mirror_update_recent(SizeT count)
{
    SizeT done = 0;
    for (Page *page = recent.older; page != &recent && done < count; page = page->older, done++)
        update_page(page->number * PAGE);
    return done;
}

/* The whole page is taken, so that the debugger shows the rest of a changed object as well. */
static void page_loaded(Addr address, const UChar *bytes, SizeT size)
{
    static ULong now[PAGE / sizeof(ULong)];
    Page *page = find(address);
    if (page && page->bytes)
        mark_used(page);
    if (page ? !page->bytes || VG_(memcmp)(page->bytes + address % PAGE, bytes, size) == 0
             : !region_kind(address))
        return;
    copy_bytes(now, (const void *)VG_PGROUNDDN(address), PAGE);
    copy_bytes((UChar *)now + address % PAGE, bytes, size);
    take(VG_PGROUNDDN(address), (const UChar *)now);
}

void mirror_loaded(Addr address, const UChar *bytes, SizeT size)
{
    for (SizeT done = 0, part; done < size; done += part) {
        part = part_in_page(address + done, address + size);
        page_loaded(address + done, bytes + done, part);
    }
}

void mirror_stored(Addr address, const UChar *bytes, SizeT size)
{
    for (SizeT done = 0, part; done < size; done += part) {
        part = part_in_page(address + done, address + size);
        const Page *page = find(address + done);
        if (page && page->bytes)
            VG_(memcpy)(page->bytes + (address + done) % PAGE, bytes + done, part);
    }
}

void mirror_read(Addr address, UChar *bytes, SizeT size)
{
    for (SizeT done = 0, part; done < size; done += part) {
        Addr at = address + done;
        part = part_in_page(at, address + size);
        const Page *page = find(at);
        if (page && page->bytes)
            copy_bytes(bytes + done, page->bytes + at % PAGE, part);
        else
            mappings_read(at, bytes + done, part);
    }
}
