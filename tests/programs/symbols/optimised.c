#include <stdlib.h>

volatile int sink;

static inline int square(int side)
{
    sink = side; /* @square */
    return side * side;
}

static inline int area(int side)
{
    int result = square(side); /* @area */
    sink = result;
    return result;
}

__attribute__((noinline)) void consume(int value)
{
    sink = value; /* @consume */
}

__attribute__((noinline, cold)) void complain(int value)
{
    sink = -value;
}

__attribute__((noinline)) int work(int input)
{
    int gone = sink;
    consume(gone);
    if (input > 1000) {
        complain(input); /* @cold */
        abort();
    }
    int total = area(input); /* @work */
    consume(total); /* @after */
    return total + 1;
}

int main(int argc, char **argv)
{
    return work(argc + 5) != 37;
}
