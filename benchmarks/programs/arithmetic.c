/* Usage: arithmetic ROUNDS [crash]. Nearly all of the run is a tight loop that the crash depends on. */
#include <stdlib.h>

int main(int argc, char **argv)
{
    static unsigned table[4096];
    unsigned long state = 1, sum = 0;
    for (long round = atol(argv[1]); round > 0; round--) {
        state = state * 6364136223846793005 + 1442695040888963407;
        table[round % 4096] += state >> 40;
        if (state >> 62)
            sum += table[state >> 52] ^ sum >> 3;
    }
    int *volatile target = argc > 2 ? (int *)(sum % 4096) : &argc;
    return *target == 0;
}
