/* Private mappings of a file that is then changed, and a discard that brings its bytes back. */
#include "report.h"

int main(void)
{
    int file = open("data", O_RDWR | O_CREAT, 0600);
    CHECK(pwrite(file, "first", 6, 0) == 6 && pwrite(file, "second", 7, PAGE) == 7);
    char *view = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, PAGE);
    say("%s %d", view, view[100]);
    view[0] = 'S';
    say("%s", view);
    CHECK(madvise(view, PAGE, MADV_DONTNEED) == 0);
    say("%s", view);
    munmap(view, PAGE);

    CHECK(pwrite(file, "third", 6, 0) == 6);
    view = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, file, 0);
    view = mremap(view, PAGE, 2 * PAGE, MREMAP_MAYMOVE);
    unlink("data");
    say("%s %s", view, view + PAGE);
}
