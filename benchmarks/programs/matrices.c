/* Usage: matrices ROUNDS. Multiplies matrices, in a loop that compiles to vector fused multiply-adds. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 128 };

static double left[N][N], right[N][N], product[N][N];

int main(int argc, char **argv)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            left[i][j] = 1.0 / (1 + i + j);
            right[i][j] = (i - j) / 7.0;
        }
    for (int round = argc > 1 ? atoi(argv[1]) : 0; round > 0; round--)
        for (int i = 0; i < N; i++)
            for (int k = 0; k < N; k++)
                for (int j = 0; j < N; j++)
                    product[i][j] += left[i][k] * right[k][j];
    printf("%a %a\n", product[3][5], product[N - 1][N - 1]);
    return 0;
}
