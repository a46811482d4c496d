/* Calls `tick` as often as the first argument says, idling as long as the second says between. */
#include <stdlib.h>

static void tick(long number) { (void)number; } /* @tick */

int main(int count, char **arguments)
{
    long ticks = atol(arguments[1]), idle = count > 2 ? atol(arguments[2]) : 0;
    for (long number = 0; number < ticks; number++) {
        tick(number);
        for (volatile long left = idle; left > 0; left--)
            continue;
    }
    return 0;
}
