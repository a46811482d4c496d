#include "probe.h"

static void reserve(size_t size, int protection)
{
    char *area = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + size - PAGE, PAGE, READ_WRITE) == 0);
    area[size - 1] = 7;
    say("%zu TB hold %d", size >> 40, area[size - 1]);
    CHECK(munmap(area, size) == 0);
}

int main(void)
{
    reserve(1ul << 40, READ_WRITE);
    reserve(32ul << 40, PROT_NONE);
    say("too much: %d", ERROR_OF(mmap(NULL, 1ul << 50, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));

    char *heap = sbrk(600 << 20);
    CHECK(heap != (void *)-1);
    heap[500 << 20] = 9;
    CHECK(brk(heap) == 0);
    say("beyond the break: %d", is_writable(heap + 2 * PAGE));
    CHECK(sbrk(600 << 20) == heap);
    say("grown again: %d", heap[500 << 20]);

    int *last = NULL;
    for (int i = 0; i < 31000; i++) { /* Linux allows 65,530 mappings by default. */
        char *stack = map_pages(2, PROT_NONE);
        CHECK(mprotect(stack + PAGE, PAGE, READ_WRITE) == 0);
        last = (int *)(stack + PAGE);
    }
    *last = 5;
    say("the last of many: %d", *last);
}
