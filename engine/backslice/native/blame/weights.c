#include "blame/weights.h"

#include "buffer.h"
#include "pub_tool_oset.h"

/* Weights are sixteen times the size of their memory. Beyond 512 MB of them, new pages get none. */
enum { MOST_PAGES = 8192, CACHED = 1024 };

typedef struct {
    Addr number;
    Weight *weights;
} Page;

static OSet *pages;
static Page cache[CACHED];
static Buffer constants;
static UInt page_count;

void weights_init(const Span *spans, UInt count)
{
    pages = VG_(OSetGen_Create)(0, NULL, VG_(malloc), "weights", VG_(free));
    buffer_append(&constants, spans, count * sizeof *spans);
}

Bool weights_is_constant(Addr address)
{
    const Span *spans = (const Span *)constants.data;
    for (UInt i = 0; i < constants.size / sizeof *spans; i++)
        if (address - spans[i].address < spans[i].size)
            return True;
    return False;
}

Weight *weights_at(Addr address, Bool made)
{
    Addr number = address / WEIGHT_PAGE;
    Page *cached = &cache[number % CACHED];
    if (cached->number != number) {
        const Page *page = VG_(OSetGen_Lookup)(pages, &number);
        *cached = (Page){number, page ? page->weights : NULL};
    }
    if (!cached->weights && made && page_count < MOST_PAGES && !weights_is_constant(address)) {
        Page *page = VG_(OSetGen_AllocNode)(pages, sizeof *page);
        *page = *cached = (Page){number, VG_(calloc)("weights", WEIGHT_PAGE, sizeof(Weight))};
        VG_(OSetGen_Insert)(pages, page);
        page_count++;
    }
    return cached->weights ? cached->weights + address % WEIGHT_PAGE : NULL;
}

void weights_forget(Addr start, ULong size)
{
    Addr end = start + size, first = start / WEIGHT_PAGE;
    VG_(OSetGen_ResetIterAt)(pages, &first);
    for (Page *page; (page = VG_(OSetGen_Next)(pages)) && page->number * WEIGHT_PAGE < end;) {
        Addr base = page->number * WEIGHT_PAGE, low = max_of(start, base);
        VG_(memset)(page->weights + (low - base), 0,
                    (min_of(end, base + WEIGHT_PAGE) - low) * sizeof(Weight));
    }
}

Weight weights_worst(Addr start, UInt size)
{
    Weight worst = no_weight();
    float most = 0;
    for (UInt part; size; start += part, size -= part) {
        part = min_of(size, WEIGHT_PAGE - start % WEIGHT_PAGE);
        const Weight *weights = weights_at(start, False);
        for (UInt i = 0; weights && i < part; i++) {
            if (weights[i][BLAME] > most && net_blame(weights[i]) > most) {
                worst = weights[i];
                most = net_blame(worst);
            }
        }
    }
    return worst;
}
