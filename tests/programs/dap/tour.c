/* Something of everything that an editor shows. With an argument, it ends in a crash. */
#include <stdio.h>

struct point {
    int x, y;
};

struct shape {
    const char *name;
    struct point corner;
    struct shape *next;
};

int total;
int squares[3000];
struct point *target;

static int square(int n)
{
    int next = n * n; /* @square */
    return next;      /* @squared */
}

static int descend(int depth)
{
    if (depth == 0)
        return 0;                  /* @bottom */
    return descend(depth - 1) + 1; /* @descend */
}

static void fill(void)
{
    for (int i = 0; i < 3000; i++)
        squares[i] = i * i;
}

int main(int argc, char **argv)
{
    struct shape box = {"b\033[2Jox", {3, 4}, NULL}; /* @first */
    setvbuf(stdout, NULL, _IONBF, 0);                /* @second */
    puts("begin");                                   /* @begin */
    /* @comment */
    target = &box.corner; /* @aim */
    for (int i = 1; i <= 5; i++) {
        int part = square(i); /* @call */
        total += part;        /* @add */
    }
    fill(); /* @fill */
    box.corner.y = descend(1200);
    printf("total %d\n", total); /* @print */
    fputs("done\n", stderr);     /* @done */
    if (argc > 1 && argv[1])     /* @check */
        target = NULL; /* @corrupt */
    return target->x;  /* @last */
}
