#include "cache/fragments.h"

#include "cache/exits.h"

enum { MOST_FRAGMENTS = 1 << 20, ADDRESS_BITS = 16, PAGE_LISTS = 1 << 12, FORWARDING_SIZE = 32 };

static Fragment *fragments;
static UInt fragment_count;
static Fragment *by_address[1 << ADDRESS_BITS];
static Fragment *by_page[PAGE_LISTS]; /* of the start. No fragment is longer than a page */

void fragments_open(void) { fragments = reserve_table(MOST_FRAGMENTS * sizeof *fragments); }

void fragments_empty(void)
{
    if (!fragment_count)
        return;
    fragment_count = 0;
    VG_(memset)(by_address, 0, sizeof by_address);
    VG_(memset)(by_page, 0, sizeof by_page);
}

Bool fragments_have_room(SizeT count) { return fragment_count + count <= MOST_FRAGMENTS; }

static Fragment **find_link(Addr start, Int owed)
{
    Fragment **link = &by_address[(start + (start >> ADDRESS_BITS)) % (1 << ADDRESS_BITS)];
    while (*link && ((*link)->start != start || (*link)->owed != owed))
        link = &(*link)->next_by_address;
    return link;
}

const Fragment *fragments_find(Addr start, Int owed)
{
    const Fragment *found = *find_link(start, owed);
    return found && found->code ? found : NULL;
}

Fragment *fragments_add(Addr start, UInt size, Int owed, UChar *code)
{
    Fragment **link = find_link(start, owed), **page = &by_page[start / VKI_PAGE_SIZE % PAGE_LISTS];
    Fragment *added = &fragments[fragment_count++];
    *added = (Fragment){.next_in_page = *page, .start = start, .code = code, .size = size, .owed = owed};
    if (*link) {
        added->next_by_address = (*link)->next_by_address;
        added->forward = (*link)->forward;
    }
    return *link = *page = added;
}

/* Other code may still jump or fall into a fragment, so its start becomes an unlinked jump. */
static void retire(Fragment *fragment)
{
    Zone code = {.next = fragment->code};
    fragment->code = NULL;
    if (fragment->owed == SINGLE)
        return;
    if (!fragment->forward) {
        fragment->forward = exit_zone.next;
        exit_zone.next += JUMP_SIZE;
    }
    Zone forward = {.next = fragment->forward};
    EMIT(&forward, 0xe9);
    emit_offset_to_exit(&forward, (CacheExit){.position = {fragment->start, fragment->owed, 0}});
    emit_jump(&code, fragment->forward);
}

Bool fragments_discard(Addr start, SizeT size)
{
    SizeT pages = min_of(size / VKI_PAGE_SIZE + 3, PAGE_LISTS);
    for (Addr page = start / VKI_PAGE_SIZE - 1; pages--; page++) {
        for (Fragment **link = &by_page[page % PAGE_LISTS], *each; (each = *link);) {
            if (each->start + each->size <= start || (each->start > start && each->start - start >= size)) {
                link = &each->next_in_page;
                continue;
            }
            if (!zones_have_room(FORWARDING_SIZE) || !exits_have_room(1))
                return False;
            *link = each->next_in_page;
            retire(each);
        }
    }
    return True;
}
