/* Calls one function as often as its argument says, and once more. */
#include <stdlib.h>

static long total;

static void visit(long index)
{
    total += index; /* @visit */
}

int main(int count, char **arguments)
{
    long last = atol(arguments[1]);
    for (long index = 0; index <= last; index++) /* @loop */
        visit(index);
    return 0; /* @end */
}
