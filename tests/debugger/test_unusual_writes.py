"""Memory that changes in other ways than by a plain store."""

from backslice.commands import execute
from backslice.debugger import Debugger

from tests.support import compile_source, record

SOURCE = """
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
int counter;
int main(void)
{
    int fd = memfd_create("data", 0);
    char path[32];
    sprintf(path, "/proc/self/fd/%d", fd);
    if (write(fd, "abcd", 4) != 4)
        return 1;
    char *mapped = mmap(0, 4096, PROT_READ, MAP_SHARED, fd, 0);
    __asm__ volatile("addl $3, %0" : "+m"(counter));
    int failed = truncate(path, 1);
    return failed + !mapped; /* @end */
}
"""


def test_a_truncation_by_name_and_an_addition_in_place_are_seen(tmp_path):
    program = compile_source(SOURCE)
    with Debugger.open(record(program, folder=tmp_path).folder) as debugger:
        debugger.goto_location(program.location("end"))
        assert debugger.symbols.evaluate("mapped[0]", debugger.frame).number == ord("a")
        assert debugger.symbols.evaluate("mapped[2]", debugger.frame).number == 0
        execute(debugger, "awatch counter")
        assert "counter is written" in str(execute(debugger, "reverse-continue").text)
