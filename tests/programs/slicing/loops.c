/* Loops with branches, tables, calls, recursion and threads, on all of which the result depends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned table[3000];
static struct __attribute__((packed)) { char tag; long value; } odd[1000]; /* some lie on two pages */

static unsigned depth(unsigned n) { return n < 2 ? n : 1 + depth(n / 3); }

static void *churn(void *seed)
{
    unsigned long state = (unsigned long)seed, sum = 0;
    for (int round = 0; round < 30000; round++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        unsigned ignored = state >> 20;
        table[round % 3000] = state >> 63 ? table[state % 3000] + 1 : state >> 50;
        odd[round % 1000].value += round & 2 ? ignored : 0;
        if (state >> 62)
            sum += table[(state >> 30) % 3000] + depth(state >> 58);
        else if (round % 64 == 0)
            memcpy(&table[state % 2000], &odd[state % 900], state >> 57);
    }
    return (void *)sum;
}

int main(void)
{
    pthread_t thread;
    void *other;
    pthread_create(&thread, NULL, churn, (void *)(long)getchar());
    unsigned long result = (unsigned long)churn((void *)7);
    pthread_join(thread, &other);
    result += (unsigned long)other;
    printf("%lu\n", result); /* @result */
    return 0;
}
