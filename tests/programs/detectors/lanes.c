/* Uninitialised lanes in floating-point vectors, which must spoil no others, and raise no flags. */
#include <fenv.h>
#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    float *half_set = aligned_alloc(32, 32), results[8];
    for (int i = 0; i < 4; i++)
        half_set[2 * i] = i + 1;
    __m256 lanes = _mm256_load_ps(half_set);
    _mm256_storeu_ps(results, _mm256_fmadd_ps(_mm256_mul_ps(lanes, lanes), lanes, lanes));
    printf("%d\n", fetestexcept(FE_ALL_EXCEPT));
    if (results[2] > 1)
        puts("set");
    if (results[3] > 1) /* @unset_lane */
        puts("unset");
    if ((int)results[5] == 3) /* @unset_converted */
        puts("unset");
    free(half_set);
}
