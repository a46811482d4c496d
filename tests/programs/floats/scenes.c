/* Scenes for slices through x87, fused multiply-add and conversions: see slicing/scenes.c. */
#include <immintrin.h>
#include <math.h>

#define SCENE __attribute__((noipa)) static void

volatile int one = 1, two = 2, three = 3;
volatile long stacked, chosen, compared, fused, lanes, converted, neighbours;
volatile long double a, b, c, d;
volatile double x, y, z, w;
float left[8], right[8], sums[8];
double pairs[4];

SCENE scene_stacked(void)
{
    a = one;   /* @stacked_value_a */
    b = two;   /* @stacked_out_b */
    c = three; /* @stacked_value_c */
    /* Three on the stack, exchanged, of which the product takes two. */
    __asm__ volatile("fldt a(%rip); fldt b(%rip); fldt c(%rip); fxch; fstpt d(%rip); fmulp; fstpt d(%rip)");
    stacked = d;
}

SCENE scene_chosen(void)
{
    a = one; /* @chosen_value_taken */
    b = two; /* @chosen_out_other */
    __asm__ volatile("fldt a(%rip); fldt b(%rip); cmpl $9, three(%rip); fcmovb %st(1), %st;"
                     "fstpt d(%rip); fstp %st");
    chosen = d;
}

SCENE scene_compared(void)
{
    a = three; /* @compared_value_a */
    b = two;   /* @compared_value_b */
    c = one;   /* @compared_out_c */
    /* The older way to compare, through the status word. */
    __asm__ volatile("fldt c(%%rip); fldt a(%%rip); fldt b(%%rip); fucompp; fnstsw %%ax; fstp %%st;"
                     "movzbl %%ah, %%eax; mov %%rax, compared(%%rip)" : : : "rax");
}

SCENE scene_fused(void)
{
    x = one;   /* @fused_value_x */
    y = two;   /* @fused_value_y */
    z = three; /* @fused_value_z */
    w = two;   /* @fused_out_w */
    __m128d both = _mm_set_pd(w, x);
    __asm__("" : "+x"(both));
    fused = _mm_cvtsd_f64(_mm_fmadd_sd(both, _mm_set_sd(y), _mm_set_sd(z)));
}

__attribute__((noipa)) static void set(float *place, float value) { *place = value; }

SCENE scene_lanes(void)
{
    set(&left[4], one);   /* @lanes_out_below */
    set(&left[5], two);   /* @lanes_value_left */
    set(&right[5], one);  /* @lanes_value_right */
    set(&right[1], one);  /* @lanes_out_other_half */
    set(&sums[5], three); /* @lanes_value_sum */
    set(&sums[6], three); /* @lanes_out_above */
    _mm256_storeu_ps(sums, _mm256_fmaddsub_ps(_mm256_loadu_ps(left), _mm256_loadu_ps(right), _mm256_loadu_ps(sums)));
    lanes = ((volatile float *)sums)[5];
}

SCENE scene_converted(void)
{
    set(&left[2], three); /* @converted_value_lane */
    set(&left[3], two);   /* @converted_out_neighbour */
    _mm256_storeu_pd(pairs, _mm256_round_pd(_mm256_cvtps_pd(_mm_loadu_ps(left)), _MM_FROUND_FLOOR));
    converted = ((volatile double *)pairs)[2];
}

SCENE scene_neighbours(void)
{
    set(&left[1], one);  /* @neighbours_out_first_pair */
    set(&left[2], two);  /* @neighbours_value_one */
    set(&left[3], two);  /* @neighbours_value_other */
    set(&right[2], one); /* @neighbours_out_second_operand */
    _mm_storeu_ps(sums, _mm_hadd_ps(_mm_loadu_ps(left), _mm_loadu_ps(right)));
    neighbours = ((volatile float *)sums)[1];
}

int main(void)
{
    scene_stacked();
    scene_chosen();
    scene_compared();
    scene_fused();
    scene_lanes();
    scene_converted();
    scene_neighbours();
}
