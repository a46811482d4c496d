/* The shape of a bug in bc: a table grows, and the loop that clears it has another's count. */
#include <stdlib.h>

enum { STEP = 7 };

static int array_count, variable_count;
static long **arrays;

__attribute__((noinline)) static void more_arrays(void)
{
    int old_count = array_count, index;
    long **old = arrays;
    array_count += STEP;
    arrays = malloc(array_count * sizeof *arrays);
    for (index = 0; index < old_count; index++)
        arrays[index] = old[index];
    for (; index < variable_count; index++) /* @cause */
        arrays[index] = (long *)&arrays;    /* @failure */
    free(old);
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int round = 0; round < 2; round++) {
        variable_count += STEP + (argc > 1 && round);
        more_arrays();
    }
    return 0;
}
