/* The rounding mode and values in x87 and vector registers must survive events. */
#include "report.h"
#include <fenv.h>
#include <math.h>
#include <sys/syscall.h>

static void clobber(int number, siginfo_t *info, void *context)
{
    __asm__ volatile("xorps %%xmm5, %%xmm5; fld1; fstp %%st(0)" : : : "xmm5");
}

int main(void)
{
    volatile double input = 2.5;
    handle(SIGUSR1, clobber, 0);
    fesetround(FE_UPWARD);
    raise(SIGUSR1);
    say("%ld %ld", lrint(input), lrintl(input));

    double from_x87, from_vector;
    long call = SYS_kill;
    __asm__ volatile("fldl %3; movsd %3, %%xmm5; syscall; fstpl %0; movsd %%xmm5, %1"
                     : "=m"(from_x87), "=m"(from_vector), "+a"(call)
                     : "m"(input), "D"(getpid()), "S"(SIGUSR1)
                     : "rcx", "r11", "xmm5");
    fesetround(FE_TONEAREST);
    say("%g %g %.6f", from_x87, from_vector, sin(input) * exp(input));
}
