/* Built with -O2. */
#include <stdio.h>

static volatile int five = 5;

__attribute__((noinline)) void report(int value) { printf("%d\n", value); }

__attribute__((noinline)) int pick(int key, int low, int high)
{
    return key > 3 ? high : low; /* @move */
}

__attribute__((noinline)) int flag(int key)
{
    return key > 7 ? 1 : 0; /* @set */
}

__attribute__((noinline)) int half(int value)
{
    if (value > 0) /* @learned */
        report(value / 2);
    return 0;
}

__attribute__((noinline)) int bump(int key, int count)
{
    if (key > 5) /* @converted */
        count++;
    return count;
}

int main(void)
{
    int limit = 3, sum = 0;
    if (limit > 2) /* @gone */
        sum = five;
    for (int i = 0; i < five; i++) /* @loop */
        sum += five; /* @sum */
    report(pick(five, 10, 20)); /* @nested */
    report(flag(five));
    half(five);
    report(sum); /* @call */
    return bump(five, 0);
}
