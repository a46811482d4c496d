/* One early condition skips a line, and thousands of later ones are in the output's slice. */
#include <stdio.h>

int main(int argc, char **argv)
{
    int total = 0;
    if (argc > 1 && argv) /* @rare */
        total = 500;
    for (int i = 0; i < 1000; i++)
        if (i % 2)
            total++;
    printf("%d\n", total);
    return 0;
}
