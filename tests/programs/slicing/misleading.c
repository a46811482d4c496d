/* Values whose chains could seem to end where they do not. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static jmp_buf recovery;
static volatile int seed = 7;
static struct {
    unsigned low : 3, high : 5;
} bits;
static int *cell, seen;
static char digits[8];

static void fail(int code)
{
    longjmp(recovery, code);
}

static int current(void) { return seed; }

static void handle(int number) { seen = *cell + 0 * number; }

static void smash(void)
{
    int kept = seed + 1; /* @kept */
    memset((char *)__builtin_frame_address(0) + 8, 'A', 8);
    _exit(kept - 8); /* @smashed */
}

int main(void)
{
    int code = seed * 3; /* @code */
    int caught = setjmp(recovery);
    if (!caught)
        fail(code);

    stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    cell = malloc(sizeof *cell);
    *cell = seed + 2; /* @cell */
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);

    bits.low = current();
    bits.high = seed; /* @high */
    snprintf(digits, sizeof digits, "%d", code); /* @digits */
    smash(); /* @end */
}
