/* Obeys one letter at a time, and fails in several ways. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    char *block = malloc(2);
    int depth = 0, used = 0, sum = 0;
    for (int c; (c = getchar()) != EOF;) {
        if (c == '(')
            depth++;
        if (c == 'a' && depth < 2)
            abort(); /* @shallow */
        if (c == 'a')
            abort(); /* @deep */
        if (c == 'w')
            block[used++] = 1; /* @overflow */
        if (c == 'x' && depth > 0) {
            fputs("unexpected x\n", stderr);
            exit(3);
        }
        if (c >= '0' && c <= '9')
            sum += c - '0';
    }
    printf("%d\n", sum);
    free(block);
    return 0;
}
