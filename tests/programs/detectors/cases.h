/* Each case is a function that runs twice: with `bad` set it has one bug, and without it none.
   Values pass through `hide`, so that the compiler can neither see the bug nor optimise it away. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE(name) __attribute__((noinline)) static void name(int bad)

#define hide(value)                                                                                \
    ({                                                                                             \
        __typeof__(value) hidden = (value);                                                        \
        __asm__ volatile("" : "+r"(hidden) : : "memory");                                          \
        hidden;                                                                                    \
    })

#define RUN(name)                                                                                  \
    if (strcmp(argv[1], #name) == 0 || strcmp(argv[1], "all") == 0)                                \
    name(argc > 2)

/* Its bug ends the program, so `all` leaves that out. */
#define RUN_FATAL(name)                                                                            \
    if (strcmp(argv[1], #name) == 0 || strcmp(argv[1], "all") == 0)                                \
    name(argc > 2 && strcmp(argv[1], #name) == 0)

static volatile long sink;

/* Keeps the call before it from becoming a jump. */
#define done() (sink = 0)
