/* Libraries ask whether they run under Valgrind, and a replay must give the same answer. */
#include "report.h"
#include <valgrind/memcheck.h>

int main(void)
{
    int value = 0;
    say("%d %d", (int)RUNNING_ON_VALGRIND, (int)VALGRIND_CHECK_VALUE_IS_DEFINED(value));
    say("%u", VALGRIND_STACK_REGISTER(report, report + sizeof report));
}
