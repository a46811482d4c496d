/* Each case is a function that runs twice: with `bad` set it has one bug, and without it none.
   Values pass through `hide`, so that the compiler can neither see the bug nor optimise it away. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CASE(name) __attribute__((noinline)) static void name(int bad)

#define hide(value)                                                                                \
    ({                                                                                             \
        __typeof__(value) hidden = (value);                                                        \
        __asm__ volatile("" : "+r"(hidden) : : "memory");                                          \
        hidden;                                                                                    \
    })

/* `each` runs every bug in a process of its own, so that a slow tool has to start only once. */
static void run_apart(const char *name, void (*run)(int))
{
    fprintf(stderr, "\n@case %s\n", name);
    if (fork() == 0) {
        run(1);
        exit(0);
    }
    wait(NULL);
}

#define RUN(name)                                                                                  \
    if (strcmp(argv[1], "each") == 0)                                                              \
        run_apart(#name, name);                                                                    \
    else if (strcmp(argv[1], #name) == 0 || strcmp(argv[1], "all") == 0)                           \
    name(argc > 2)

/* Its bug ends the program, so `all` leaves that out. */
#define RUN_FATAL(name)                                                                            \
    if (strcmp(argv[1], "each") == 0)                                                              \
        run_apart(#name, name);                                                                    \
    else if (strcmp(argv[1], #name) == 0 || strcmp(argv[1], "all") == 0)                           \
    name(argc > 2 && strcmp(argv[1], #name) == 0)

static volatile long sink;

/* Keeps the call before it from becoming a jump. */
#define done() (sink = 0)
