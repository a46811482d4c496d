#include "replay/visited.h"

#include "pub_tool_oset.h"

enum { PAGE = 4096 };

typedef struct {
    Addr number;
    UChar bits[PAGE / 8];
} Page;

static OSet *pages;

void visited_add(Addr start, Addr end)
{
    if (!pages)
        pages = VG_(OSetGen_Create)(0, NULL, VG_(malloc), "visited", VG_(free));
    Page *page = NULL;
    for (Addr at = start; at < end; at++) {
        Addr number = at / PAGE;
        if ((!page || page->number != number) && !(page = VG_(OSetGen_Lookup)(pages, &number))) {
            page = VG_(OSetGen_AllocNode)(pages, sizeof *page);
            *page = (Page){.number = number};
            VG_(OSetGen_Insert)(pages, page);
        }
        page->bits[at % PAGE / 8] |= 1 << at % 8;
    }
}

Bool visited_any(AddressRange range)
{
    if (!pages)
        return False;
    VG_(OSetGen_ResetIterAt)(pages, &(Addr){range.start / PAGE});
    for (const Page *page; (page = VG_(OSetGen_Next)(pages)) && page->number * PAGE < range.end;) {
        Addr base = page->number * PAGE;
        for (Addr at = max_of(range.start, base); at < range.end && at - base < PAGE; at++)
            if (page->bits[at % PAGE / 8] >> at % 8 & 1)
                return True;
    }
    return False;
}
