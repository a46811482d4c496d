#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct entry {
    int id;
    int amount;
};

int untouched, preset = 12;

static int fee(int rate)
{                    /* @fee_entry */
    return rate * 2; /* @fee */
}

static int same(int value)
{                 /* @same_entry */
    return value; /* @same */
}

static void litter(void)
{
    volatile int left = 77;
    (void)left;
}

static int forget(void)
{
    volatile int unset;
    return unset; /* @unset */
}

int main(int argc, char **argv)
{
    int rate = 3;       /* @rate */
    int noise = 99;     /* @noise */
    int typed = 0;
    struct entry first, second;
    struct entry *kept = malloc(sizeof *kept); /* @allocation */
    if (read(0, &typed, sizeof typed) < 0)     /* @read */
        return 1;                              /* @never */
    first.id = 7;                              /* @id */
    first.amount = typed;                      /* @amount */
    second = first;                            /* @struct_copy */
    memcpy(kept, &second, argc * sizeof second); /* @memcpy */
    int id = same(kept->id);                   /* @call */
    int total = 0;                             /* @start */
    for (int i = 0; i < 3; i++)                /* @loop */
        total += fee(rate) + i;                /* @add */
    int *inside = &kept->amount + argc - 1;    /* @inside */
    int copy = untouched;                      /* @untouched */
    litter();
    int garbage = forget();
    FILE *stream = stdout;                     /* @stream */
    double ratio = 2.5;                        /* @ratio */
    char letter = argv[0][0];                  /* @letter */
    char label[64] __attribute__((aligned(64)));
    strcpy(label, argc ? "sum" : "none");      /* @label */
    printf("%d\n", noise);                     /* @print_noise */
    printf("%s %d\n", label, total);           /* @print */
    return id + *inside + copy + ratio + letter + garbage + !stream == 0; /* @end */
}
