/* Values that are converted, scaled and passed on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct parcel {
    char label[24];
    int grams;
};

static int first(int x) { return x + 1; } static int last(int x) { return x * 2; } /* @shared */

static double kilos(int grams)
{
    return grams / 1000.0; /* @kilos */
}

static int pick(int unused, int wanted)
{
    return wanted + 0 * unused;
}

static void litter(void)
{
    volatile int left[16];
    for (int i = 0; i < 16; i++)
        left[i] = 77;
}

static int misweigh(int tare)
{
    int gross;
    double net = gross - tare; /* @net */
    return net * 2;            /* @doubled */
}

static int weigh_again(int *heap)
{
    int tare = 5;
    int net = *heap - tare; /* @heap_net */
    if (net * 2 > 9)        /* @decide */
        return 1;
    return 0;
}

static int recall(int is_first)
{
    int level;
    if (is_first)
        level = 42;
    return level; /* @recalled */
}

int main(int argc, char **argv)
{
    int unset;
    int from_start = unset + 1; /* @from_start */
    int recalled;
    for (int i = 0; i < 2; i++)
        recalled = recall(i == 0);
    char word[8] = "abc", *cursor = word; /* @cursor */
    int count = 7;                 /* @count */
    int grams = count * 3 + 1;     /* @grams */
    double weight = kilos(grams);  /* @weight */
    int rest = grams % 5;          /* @rest */
    int both = grams + count;      /* @both */
    int picked = pick(argc, grams - 2); /* @picked */
    int rounds = 0;
    for (int i = 0; i < 50; i++)
        rounds++; /* @rounds */
    int *table = malloc(40 * sizeof *table); /* @table */
    int *middle = table + count;             /* @middle */
    char typed[24];
    struct parcel parcel;
    strcpy(typed, argv[1]);      /* @typed */
    strcpy(parcel.label, typed); /* @label */
    struct parcel copy = parcel; /* @copy */
    int one = first(4);
    int two = last(9); /* @two */
    litter();
    int wrong = misweigh(count);
    weigh_again(middle);
    free(table);
    return weight + rest + both + picked + rounds + one + two + 0 * wrong == 0; /* @end */
}
