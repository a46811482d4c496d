/* Each function has one slip. The argument picks the one whose results are printed. */
#include <stdio.h>
#include <stdlib.h>

struct stack {
    int height;
    int items[16];
};

static int in_range(int low, int n)
{
    if (n >= low || n < 2 * low) /* @join */
        return n * 7;
    return -n;
}

static int area(int width, int height)
{
    int row = width + 3;
    return row * width; /* @variable */
}

static int span(int first, int last)
{
    int total = 1;
    total *= last + first; /* @operator */
    return total;
}

static int posts(int length, int gap)
{
    int sections = length / gap;
    return sections * 11; /* @offset */
}

static int pushed(int one, int other)
{
    static struct stack whole;
    struct stack *stack = &whole;
    stack->items[stack->height] = one; /* @addition */
    stack->items[stack->height] = other;
    stack->height++;
    return stack->items[stack->height - 1] + 100 * stack->height;
}

static int digits(int value, int base)
{
    int sum = 0;
    for (int digit = value - base; digit < 10; digit++) /* @sign */
        sum += digit * digit + 1;
    return sum;
}

static int slope(int rise, int run)
{
    struct { int rise, run; } step = {rise, run}, *last = &step;
    int steep = last->rise > last->run;
    return 100 * last->rise + steep; /* @field */
}

int main(int argc, char **argv)
{
    int (*slips[])(int, int) = {in_range, area, span, posts, pushed, digits, slope};
    int (*chosen)(int, int) = slips[atoi(argv[argc - 1])];
    for (int one, other; scanf("%d %d", &one, &other) == 2;)
        printf("%d\n", chosen(one, other));
    return 0;
}
