#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char name[16], other[16];
char *second, *copy;
int guarded;
static jmp_buf escape;

__attribute__((noipa)) void release(void *block)
{
    free(block); /* @tail */
}

__attribute__((noipa)) int pick(int a, int b, int c, int d, int e, int f, int g)
{
    return a + b + c + d + e + f + g;
}

__attribute__((noipa)) int scale(int arg1)
{
    return 2 * arg1; /* @scale */
}

__attribute__((noipa)) void give_up(void) { longjmp(escape, 1); }

int main(int argc, char **argv)
{
    char *volatile first = malloc(10);
    second = malloc(100);    /* @malloc */
    strcpy(other, "a text"); /* @other */
    strcpy(name, other);     /* @name */
    copy = strdup(name);     /* @strdup */
    free(first);
    release(second);
    close(-1); /* @close */
    pick(0, 0, 0, 0, 0, 0, 1);
    pick(0, 0, 0, 0, 0, 0, 2); /* @pick */
    scale(3);
    if (!setjmp(escape))
        give_up();
    guarded = 1;
    if (argc > 1 && argv[1][0])
        pause();
    return 0; /* @end */
}
