/* Usage: small_reads ROUNDS. Does little but pass short messages through a pipe. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int ends[2];
    long total = 0;
    if (pipe(ends))
        return 1;
    for (long round = argc > 1 ? atol(argv[1]) : 0; round > 0; round--) {
        long message[4] = {round};
        if (write(ends[1], message, sizeof message) < 0 || read(ends[0], message, sizeof message) < 0)
            return 1;
        total += message[0];
    }
    printf("%ld\n", total);
    return 0;
}
