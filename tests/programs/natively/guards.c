/* Guard pages as recent glibc makes them for the stacks of threads. */
#include "probe.h"

enum { GUARD_INSTALL = 102, GUARD_REMOVE = 103 };

char wants_more;

void change_guards(char *pages)
{
    if (wants_more) {
        CHECK(madvise(pages + 3 * PAGE, PAGE, GUARD_INSTALL) == 0);
        say("another %d", is_writable(pages + 3 * PAGE));
        CHECK(madvise(pages + 3 * PAGE, PAGE, GUARD_REMOVE) == 0);
        say("gone %d", pages[3 * PAGE]);
        CHECK(mprotect(pages, 2 * PAGE, READ_WRITE) == 0);
        say("still there %d", is_writable(pages + PAGE));
    }
}

int main(int argc, char **argv)
{
    wants_more |= argc > 1;
    char *pages = map_pages(4, READ_WRITE), *guard = pages + PAGE;
    memset(pages, 5, 4 * PAGE);
    if (madvise(guard, PAGE, GUARD_INSTALL) != 0) {
        say("this kernel has no guards");
        return 0;
    }
    say("around it %d %d %d", is_writable(pages), is_writable(guard), is_writable(guard + PAGE));
    say("as a buffer %d", ERROR_OF(getcwd(guard, 100) ? 0 : -1));
    say("beside a buffer %d", ERROR_OF(syscall(SYS_sysinfo, guard - 128)));
    change_guards(pages);
    CHECK(mprotect(pages, 4 * PAGE, READ_WRITE) == 0);
    say("after mprotect %d", is_writable(guard));
    CHECK(madvise(pages, 4 * PAGE, GUARD_REMOVE) == 0);
    say("removed %d %d", guard[0], guard[PAGE + 1]);
}
