// Lines whose machine code is not what their source suggests.
#include <cstdio>

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

static int sum(int a, int b)
{
    return a + b; /* @sum */
}

static int wide(int c)
{
    return c + 127; /* @wide */
}

template <typename T> T next(T value)
{
    return value + 5; /* @template */
}

static double others(int count, float share, int *cursor)
{
    int eighth = count / 8; /* @division */
    count--; /* @decrement */
    if (share > 0.5f) /* @float */
        cursor = cursor + 2; /* @pointer */
    eighth = LARGER(eighth, count); /* @macro */
    while (count > 3)
        count -= 2;
    int later = *cursor + eighth;
    return later * share;
}

struct Guard {
    ~Guard() { std::fflush(stdout); }
};

static void guarded()
{
    Guard guard;
    std::fflush(stderr); /* @guarded */
}

int main()
{
    int numbers[] = {1, 2, 3};
    std::printf("results: %d %d\n", sum(9, 2), wide(9));
    guarded();
    return others(20, 0.75f, numbers) + next(1) + next(1L) < 0;
}
