/* Prints the bits of results that depend on the processor's own floating-point unit. */
#define _GNU_SOURCE
#include <complex.h>
#include <fenv.h>
#include <float.h>
#include <immintrin.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

static volatile double zero = 0, one = 1, three = 3, tiny = DBL_MIN, huge = DBL_MAX, sink;
static volatile long double wide_zero = 0, wide_one = 1, wide_sink;
static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

static void show_flags(const char *what)
{
    printf("%s raises %#x\n", what, fetestexcept(FE_ALL_EXCEPT));
    feclearexcept(FE_ALL_EXCEPT);
}

static void round_each_way(void)
{
    for (int i = 0; i < 4; i++) {
        fesetround(modes[i]);
        long double third = wide_one / three;
        printf("%a %a %La %ld\n", one / three, (float)(-one / three), third, lrint(three / 2));
        printf("%La %La %La %La\n", sinl(third), expl(third), powl(three, third), cabsl(third + I));
        printf("%a %a %a\n", fma(one / three, three, -one), exp(one), nearbyint(-three / 2));
    }
    fesetround(FE_TONEAREST);
}

static void raise_flags(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    sink = one / zero;
    show_flags("1/0");
    sink = huge * three;
    show_flags("overflow");
    sink = log(-one);
    show_flags("log");
    wide_sink = wide_zero / wide_zero;
    show_flags("0/0");
    sink = exp(-1000 * one);
    show_flags("exp");

    fenv_t saved;
    sink = one / three;
    feholdexcept(&saved);
    wide_sink = wide_one / wide_zero;
    feupdateenv(&saved);
    show_flags("held");
}

static void flush_to_zero(void)
{
    unsigned usual = _mm_getcsr();
    volatile double denormal = tiny / 4;
    _mm_setcsr(usual | 0x8040);
    double flushed = tiny / 4, ignored = denormal * huge;
    sink = flushed + ignored;
    _mm_setcsr(usual);
    printf("%a %a\n", denormal, sink);
}

static void sum_products(void)
{
    static float a[256], b[256], c[256];
    for (int i = 0; i < 256; i++)
        a[i] = b[255 - i] = (float)one / (i + 3);
    for (int round = 0; round < 20; round++)
        for (int i = 0; i < 256; i++)
            c[i] = a[i] * b[i] - c[i] * 0.7f;
    printf("%a %a\n", c[7], _mm_cvtss_f32(_mm_rsqrt_ps(_mm_set1_ps(c[200] * c[200]))));
}

static sigjmp_buf escape;

static void on_signal(int number, siginfo_t *info, void *context)
{
    fpregset_t saved = ((ucontext_t *)context)->uc_mcontext.fpregs;
    printf("signal %d, code %d: mxcsr %#x, control %#x, status %#x; here %#x, %d\n", number,
           info->si_code, saved->mxcsr, saved->cwd, saved->swd & 0xff, _mm_getcsr(), fegetround());
    if (saved->swd & 0x80)
        siglongjmp(escape, 1);
    saved->mxcsr |= 0x1f80; /* so that the instruction now completes */
    fesetround(FE_DOWNWARD);
}

static void trap(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    sigaction(SIGFPE, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_UPWARD);
    raise(SIGUSR1);
    feenableexcept(FE_DIVBYZERO);
    sink = one / zero;
    printf("%a %a\n", sink, one / three);
    feenableexcept(FE_INVALID);
    sink = (long)(huge * one);
    feclearexcept(FE_ALL_EXCEPT);
    if (!sigsetjmp(escape, 1))
        wide_sink = wide_one / wide_zero;
    printf("%a %La\n", sink, wide_sink);
}

static void *sum_in_mode(void *result)
{
    long double *sum = result;
    fesetround(modes[(int)*sum]);
    for (int i = 1; i < 200; i++) {
        *sum += wide_one / i + one / i;
        sched_yield();
    }
    return NULL;
}

static void keep_modes_apart(void)
{
    pthread_t threads[3];
    long double sums[3] = {1, 2, 3};
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, sum_in_mode, &sums[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    printf("%La %La %La\n", sums[0], sums[1], sums[2]);
}

__attribute__((noipa)) static long double beyond_doubles(void)
{
    fesetround(FE_TOWARDZERO);
    sink = one / zero;
    return wide_one + 0x1p63L;
}

int main(void)
{
    round_each_way();
    raise_flags();
    flush_to_zero();
    sum_products();
    trap();
    keep_modes_apart();
    feclearexcept(FE_ALL_EXCEPT);
    printf("%.0Lf\n", beyond_doubles());
}
