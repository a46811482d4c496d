/* Uses what the sieve has to model: input, the heap, a scratch file, a locale and floats. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int depth(int n)
{
    if (n <= 0) /* @base */
        return 0;
    return 1 + depth(n - 1);
}

int main(int argc, char **argv)
{
    setlocale(LC_ALL, "C.UTF-8");
    FILE *scratch = tmpfile();
    char *large = calloc(1, 1 << 20);
    int number, count = 0;
    while (scanf("%d", &number) == 1) {
        if (number > 100) /* @large */
            number /= 2;  /* @halved */
        fprintf(scratch, "%d\n", number);
        count += ++large[4096 * count];
    }
    rewind(scratch);
    double total = 0;
    while (fscanf(scratch, "%d", &number) == 1)
        total += number * 1.5;
    for (int left = count; left != 0; left -= 2) /* @even */
        total++;
    if (argc > 2) /* @removal */
        unlink(argv[1]);
    printf("%d %.1f %d\n", count, total, depth(count));
    return count == 0;
}
