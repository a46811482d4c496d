// Calls that are long enough for a step to pass over them at full speed, and that end in each way.
#include <csetjmp>
#include <cstdio>

static std::jmp_buf escape;
static volatile long total;

static void add(long n) { total += n; }

static void work()
{
    for (long i = 0; i < 20000; i++)
        add(i);
}

static void jump()
{
    work();
    std::longjmp(escape, 1);
}

static void fail()
{
    work();
    throw 1;
}

int main()
{
    work(); /* @returns */
    if (!setjmp(escape))
        jump();
    try {
        fail();
    } catch (int) {
        total++;
    }
    std::printf("%ld\n", total);
}
