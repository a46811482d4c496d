/* All of the stack that the limit allows can be used, and no more. */
#include "probe.h"

static void try_limit(char *top)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0);
    say("last page %d", is_writable(top - limit.rlim_cur));
    say("beyond it %d", is_writable(top - limit.rlim_cur - 1));
}

int main(int argc, char **argv)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0);
    limit.rlim_cur = (argc == 1 ? 2 : 20) << 20;
    if (argc == 1) {
        CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
        execl(argv[0], argv[0], "again", NULL);
    }
    unsigned char resident;
    char *top = (char *)((uintptr_t)&limit & -PAGE);
    while (mincore(top, PAGE, &resident) == 0)
        top += PAGE;
    try_limit(top);
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
    try_limit(top);
}
