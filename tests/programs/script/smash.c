/* A long name overwrites the return address of `greet`, which then never returns to `main`. */
#include <stdio.h>
#include <string.h>

static void copy(char *target, const char *source)
{
    while (*source)
        *target++ = *source++; /* @overflow */
}

static void greet(const char *name)
{
    char buffer[16];
    copy(buffer, name); /* @copy */
    puts("hello");
}

int main(int count, char **arguments)
{
    greet("Ada");
    greet(count > 1 ? arguments[1] : "Grace");
    return 0;
}
