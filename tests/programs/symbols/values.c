#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum colour { RED, GREEN = 5, BLUE };
struct point { int x, y; };
struct flags { unsigned low : 3; int middle : 9; unsigned high : 20; };
struct node {
    struct point at;
    union { int number; float real; };
    struct node *next;
    char name[8];
};
struct mixed { double real; long whole; };
struct large { long words[4]; };

int counter = 7;
static long huge[1000000];
__thread int mine = 11;

static int descend(int depth)
{
    if (depth == 0)
        return 0; /* @bottom */
    return descend(depth - 1) + 1; /* @recurse */
}

static void handler(int number)
{
    counter = number; /* @handler */
}

static short give_short(void) { return -3; }
static double give_double(void) { return 2.5; }
static long double give_long_double(void) { return -1.25L; }
static struct point give_point(void) { return (struct point){3, 4}; }
static struct mixed give_mixed(void) { return (struct mixed){0.5, 9}; }
static struct large give_large(void) { return (struct large){{1, 2, 3, 4}}; }
static void give_nothing(void) {}

static int inspect(int count, const char *label)
{
    struct node last = {{3, 4}, {.number = 9}, NULL, "last"};
    struct node first = {{1, 2}, {.number = 8}, &last, "\033[2J\n"};
    struct node *list = &first;
    struct flags flags = {5, -100, 70000};
    enum colour colour = GREEN;
    unsigned char byte = 200;
    bool done = true;
    double ratio = 0.25;
    int *wild = (int *)16;
    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    int shadow = 1; /* @outer */
    /* @blank */
    for (int i = 0; i < 3; i++) { /* @loop */
        int shadow = 2 + i;
        counter += shadow; /* @inspect */
    }
    return count + (int)strlen(label) + shadow;
}

int main(int argc, char **argv)
{
    huge[999999] = 42;
    errno = ENOENT;
    inspect(-5, "label"); /* @call */
    signal(SIGUSR1, handler);
    raise(SIGUSR1); /* @raise */
    give_short(), give_double(), give_long_double(), give_point(), give_mixed(), give_large();
    give_nothing();
    descend(argc > 1 ? atoi(argv[1]) : 3); /* @descend */
    return 0;
}
