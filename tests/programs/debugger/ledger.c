/* State to watch, and lines that count their own executions. It ends by crashing in libc. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct account {
    int id;
    long balance;
};

struct account account = {1, 0};
int history[1000];
char input[16];
int calls, laps, leaves, odd, even;
double rate;

int deposit(int amount)
{
    calls++;                   /* @deposit */
    account.balance += amount; /* @credit */
    rate = amount / 4.0;       /* @rate */
    return amount + 1;
}

int tree(int depth)
{
    leaves++; return depth == 0 ? 1 : tree(depth - 1) + tree(depth - 1); /* @tree */
}

int scratch(int seed)
{
    int local = seed; /* @local */
    local += 2;       /* @local-again */
    return local;
}

int main(int argc, char **argv)
{
    printf("opening \033[31m[bold]\n"); /* @open */
    fflush(stdout);
    for (int i = 0; i < 10; i++) {
        deposit(i * 10); /* @loop */
        if (i % 2) odd++; else even++; /* @parity */
    }
    int left = 7;
    do laps++; while (--left); /* @laps */

    /* @blank */
    tree(3);          /* @grow */
    scratch(1);       /* @scratch */
    scratch(20);
    history[700] = 5; /* @history */
    if (argc > 5)
        puts("never"); /* @never */
    if (read(0, input, 5) < 0) /* @read */
        return 1;
    printf("%d %d %d %d %d\n", calls, laps, leaves, odd, even); /* @counts */
    fflush(stdout);
    char *nowhere = argc > 1 ? argv[1] : NULL; /* @nowhere */
    return strlen(nowhere) > 100;              /* @crash */
}
