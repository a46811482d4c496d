/* For rule files: the examples, and those that the tests write. */
#include "cases.h"

#define VISIBLE __attribute__((noipa))

static char *volatile kept;

VISIBLE void transaction(int bad)
{
    char *scratch = hide((char *)malloc(24)); /* @leaked */
    free(hide(malloc(8)));
    if (bad)
        kept = scratch;
    else
        free(scratch);
    done();
}

enum { CELLS = 4, CELL_SIZE = 16 };
static char pool[CELLS][CELL_SIZE], used[CELLS];

VISIBLE char *new_cell(size_t size)
{
    int index = 0;
    while (used[index])
        index++;
    used[index] = size <= CELL_SIZE;
    return pool[index];
}

VISIBLE void free_cell(char *cell)
{
    used[(cell - pool[0]) / CELL_SIZE] = 0;
    cell[CELL_SIZE - 1] = 'x';
}

VISIBLE void collect(int bad)
{
    for (int index = 0; index < CELLS; index++)
        if (used[index] && (pool[index][0] & 1) == bad)
            free_cell(pool[index]);
    done();
}

VISIBLE int scale(int factor, char *unit) { return factor * unit[0]; }

int main(int argc, char **argv)
{
    int bad = argc > 1;
    char *before = hide((char *)malloc(40));
    transaction(0);
    transaction(bad);

    char *marked = new_cell(8);   /* @marked */
    char *unmarked = new_cell(8); /* @unmarked */
    marked[0] = 1;
    unmarked[hide(7 + bad)] = 0; /* @past_cell */
    collect(bad);
    sink = *hide(marked); /* @freed_cell */

    int factor = bad ? -3 : 3;
    for (int i = 0; i < 1500; i++)
        before[hide(i % 40)] = 1;    /* @fill */
    sink = scale(hide(factor), before); /* @scale */
    free(before);
    return argv == NULL;
}
