/* Prints a digit for each round, through places that the tests can name. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LABEL(name) __asm__ volatile(".globl " #name "\n" #name ":")

int rounds = 6;
const char greeting[] = "done";

/* 1 if a is odd and b is not zero. */
int both(int a, int b);
__asm__(".text\nboth: test $1, %edi\n"
        "first_test: jz both_false\n"
        "test %esi, %esi\n"
        "second_test: jz both_false\n"
        "both_true: mov $1, %eax; ret\n"
        "both_false: xor %eax, %eax; ret");

long sum(long a, long b, long c, long d, long e, long f, long g, long h)
{
    rounds = 0;
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

double scale(double x, int times) { return x * times; }

char *shout(const char *text)
{
    char *copy = malloc(1 << 20);
    sprintf(copy, "%s!", text);
    fputs(copy, stderr);
    return copy;
}

void spin(void)
{
    for (;;) {
    }
}

void round_begins(void) {}

int main(void)
{
    for (int i = 0; i < rounds; i++) {
        round_begins();
        LABEL(before_printing);
        printf("%d", both(i, i != 3));
        LABEL(after_printing);
    }
    puts(greeting);
    return rounds;
}
