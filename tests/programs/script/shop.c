/* A little of everything that a script can look at. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum size { SMALL, LARGE };

struct order {
    int id;
    enum size size;
    double price;
    char name[8];
    int counts[3];
    unsigned urgent : 1;
    struct order *next;
};

struct pair {
    long low, high;
};

static int total;
static double rate = 0.25;
static struct order *orders;
static char line[16];

static int add(int amount, const char *label)
{
    int doubled = 2 * amount;
    total += amount; /* @add */
    return doubled - (label == NULL) - 5;
}

static struct order *place(int id, double price)
{
    struct order *order = calloc(1, sizeof *order);
    *order = (struct order){id, id % 2 ? LARGE : SMALL, price, "tea", {id, id + 1, id + 2}, 1, orders};
    orders = order; /* @placed */
    return order;
}

static void count_down(int n)
{
    do
        n--; /* @round */
    while (n > 0);
}

static long factorial(int n)
{
    return n < 2 ? 1 : n * factorial(n - 1);
}

static int square(int n) { return n * n; } /* @square */
static bool is_odd(int n) { return n & 1; }
static float half(float x) { return x / 2; }
static struct pair around(long n) { return (struct pair){n - 1, n + 1}; }

int main(void)
{
    for (int i = 0; i < 10; i++)
        add(i, i % 2 ? "odd" : "even"); /* @call */
    for (int id = 1; id <= 3; id++)
        place(id, id * 1.5 * (1 + rate));
    count_down(4);
    count_down(2);
    long result = factorial(5) + square(3) + square(4) + is_odd(1) + is_odd(2);
    result += half(0.1f) + half(3) + around(7).high;
    free(malloc(4321));
    if (read(0, line, sizeof line - 1) < 0) /* @read */
        return 1;
    printf("%d %ld\n", total, result); /* @print */
    return 0;
}
