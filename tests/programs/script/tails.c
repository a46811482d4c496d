/* For an optimised build: frames that end by a tail call and by `longjmp`. */
#include <setjmp.h>

static jmp_buf escape;
volatile int sink;

__attribute__((noinline)) int inner(int n)
{
    if (n == 2)
        longjmp(escape, 1);
    return sink = n * 10;
}

__attribute__((noinline)) int outer(int n) { return inner(n + 1); }
__attribute__((noinline)) void done(void) { sink = 0; }

int main(void)
{
    for (volatile int i = 0; i < 4; i++)
        if (!setjmp(escape))
            sink = outer(i);
    sink = inner(9);
    done();
    return 0;
}
