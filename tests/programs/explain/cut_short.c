/* Output that ends too soon, with no test in the functions that printed the rest of it. */
#include <stdio.h>
#include <string.h>

static char list[64];

static void join(const char **words, int count)
{
    for (int i = 0; i < count - 1; i++) /* @joined */
        strcat(list, words[i]);
}

static void warn(int stock)
{
    if (stock < 3) /* @warned */
        puts("low");
}

int main(void)
{
#if CASE == 1
    join((const char *[]){"tea\n", "rice\n", "salt\n"}, 3);
    fputs(list, stdout);
#elif CASE == 2
    puts("stock");
    warn(3);
#else
    warn(3);
#endif
    return 0;
}
