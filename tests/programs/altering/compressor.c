/* The shape of ncompress's bug: a long file name overruns a buffer, and the return goes astray. */
#include <stdio.h>
#include <string.h>

static void compress_file(const char *name)
{
    char copy[32] = "";
    strcpy(copy, name); /* @copy */
    puts("compressed");
} /* @return */

int main(int count, char **names)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    if (count > 1) { /* @any */
        for (int i = 1; i < count; i++) /* @each */
            compress_file(names[i]); /* @call */
    }
    puts("done");
    return 0;
}
