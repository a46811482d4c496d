/* Counts the passing marks, and gets the one on the boundary wrong. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNLESS_ZERO(value, action) do { if (value) action; } while (0)

struct Summary { int passed; unsigned flag : 3; double mean; };

static const int marks[] = {71, 35, 50, 88, 12};
static struct Summary summary;
static int calls;

static int is_pass(int mark)
{
    calls++;
    if (mark > 50) /* @boundary */
        return 1; /* @yes */
    return 0; /* @no */
}

struct Summary scaled(double factor)
{
    return (struct Summary){summary.passed, 1, factor * summary.passed};
}

int follow(const int *pointer) { return *pointer; }

int main(void)
{
    int bonus = 0; /* @first */
    for (int i = 0; i < 5; i++) { /* @loop */
        int mark = marks[i] + bonus; /* @mark */
        summary.passed += is_pass(mark); /* @count */
    }
    /* @comment */
    if (bonus) calls++; else if (calls) calls--; /* @two */
    UNLESS_ZERO(bonus, puts("bonus")); /* @macro */
    switch (bonus) { case 1: calls++; } /* @cases */
    if (sizeof(int) == 4) /* @constant */
        printf("%d passed\n", summary.passed); /* @print */
    return 0; /* @last */
}
