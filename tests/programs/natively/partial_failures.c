#include "probe.h"

static char *with_hole(void)
{
    char *pages = map_pages(3, READ_WRITE);
    memset(pages, 5, 3 * PAGE);
    CHECK(munmap(pages + PAGE, PAGE) == 0);
    return pages;
}

int main(void)
{
    char *pages = with_hole();
    int error = ERROR_OF(mprotect(pages, 3 * PAGE, PROT_READ));
    say("mprotect %d: %d %d", error, is_writable(pages), is_writable(pages + 2 * PAGE));

    pages = with_hole();
    error = ERROR_OF(madvise(pages, 3 * PAGE, MADV_DONTNEED));
    say("madvise %d: %d %d", error, pages[0], pages[2 * PAGE]);

    pages = memset(map_pages(4, READ_WRITE), 5, 4 * PAGE);
    CHECK(mlock(pages + 3 * PAGE, PAGE) == 0);
    error = ERROR_OF(madvise(pages, 4 * PAGE, MADV_DONTNEED));
    say("locked %d: %d %d %d", error, pages[0], pages[2 * PAGE], pages[3 * PAGE]);

    pages = map_pages(2, PROT_READ);
    int file = open("/proc/self/exe", O_RDONLY);
    CHECK(mmap(pages + PAGE, PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED);
    error = ERROR_OF(mprotect(pages, 2 * PAGE, READ_WRITE));
    say("refused %d: %d", error, is_writable(pages));

    int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    say("taken: %d", ERROR_OF(mmap(pages, PAGE, PROT_READ, anonymous | MAP_FIXED_NOREPLACE, -1, 0)));
    say("odd hint: %d", ERROR_OF(mmap(pages + 1, PAGE, PROT_READ, anonymous, -1, 0)));
    say("no source: %d", ERROR_OF(mremap(with_hole() + PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE)));

    pages = with_hole();
    char *moved = mremap(pages, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
    say("both stay: %d %d", pages[0], moved == MAP_FAILED ? -1 : moved[0]);

    pages = with_hole();
    CHECK(madvise(pages, PAGE, MADV_DONTFORK) == 0);
    pid_t child = fork();
    if (!child)
        _exit(is_writable(pages) + 2 * is_writable(pages + 2 * PAGE));
    say("inherited: %#x", status_of(child));
}
