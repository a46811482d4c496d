/* Memory that is replaced, moved, discarded or given back must read as the kernel left it. */
#include "report.h"

static const int writable = PROT_READ | PROT_WRITE;

int main(void)
{
    char *pages = map_pages(4, writable);
    memset(pages, 1, 4 * PAGE);
    mmap(pages + PAGE, PAGE, writable, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    CHECK(madvise(pages + 2 * PAGE, PAGE, MADV_DONTNEED) == 0);
    say("%d %d %d %d", pages[0], pages[PAGE], pages[2 * PAGE], pages[3 * PAGE]);

    char *old = map_pages(3, writable);
    strcpy(old, "moved");
    CHECK(mprotect(old + 2 * PAGE, PAGE, PROT_NONE) == 0); /* In the way of growing in place. */
    char *grown = mremap(old, 2 * PAGE, 64 * PAGE, MREMAP_MAYMOVE);
    say("%s %d %d", grown, grown != old, grown[63 * PAGE]);
    grown[5 * PAGE] = 9;
    CHECK(mremap(grown, 64 * PAGE, PAGE, 0) == grown);
    grown = mremap(grown, PAGE, 8 * PAGE, MREMAP_MAYMOVE);
    say("%s %d", grown, grown[5 * PAGE]);

    char *reserved = map_pages(1 << 18, PROT_NONE);
    CHECK(mprotect(reserved + (1 << 29), PAGE, writable) == 0);
    say("%d", ++reserved[1 << 29]);

    char *heap = sbrk(4 * PAGE);
    memset(heap, 2, 4 * PAGE);
    sbrk(-3 * PAGE);
    sbrk(3 * PAGE);
    say("%d %d", heap[0], heap[3 * PAGE]);

    char *block = strcpy(malloc(1 << 20), "kept");
    say("%s", (char *)realloc(block, 64 << 20));
}
