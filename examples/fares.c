/* Prints a table of fares, one of which is wrong. */
#include <stdio.h>

static int fare(int zones)
{
    if (zones == 7)
        return -1;
    return 150 + 40 * zones;
}

int main(void)
{
    for (int zones = 1; zones <= 9; zones++) {
        int cents = fare(zones);
        printf("%d zones: %d cents\n", zones, cents);
    }
}
