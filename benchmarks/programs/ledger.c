/* Counts the large ones among as many entries as its argument says. */
#include <stdio.h>
#include <stdlib.h>

static unsigned mix(unsigned state)
{
    if (state & 1)
        return state * 3 + 1;
    return state / 2 + 7;
}

int main(int count, char **arguments)
{
    unsigned state = 27, large = 0;
    for (long entry = atol(arguments[1]); entry > 0; entry--) {
        state = mix(state) % 100003;
        if (state > 50000) /* @large */
            large++;
    }
    printf("%u\n", large);
    return 0;
}
