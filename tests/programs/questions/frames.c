/* Frames that are set up in unusual ways, and results of several types. */
#include <alloca.h>
#include <stddef.h>

int realigned(int n)
{
    _Alignas(64) int cells[16];
    char *extra = alloca(n);
    cells[0] = extra[0] = n;
    return cells[0] + 1;
}

int status(int n)
{
    int ret = n - 2;
    return ret;
}

signed char narrow(long n) { return n; }
size_t position(int n) { return n == 2 ? (size_t)-1 : 0x80000000; }
double half(int n) { return n / 2.0; }

int main(void)
{
    for (int i = 1; i < 4; i++) {
        realigned(10 * i);
        status(i);
        narrow(254 + i);
        position(i);
        half(i);
    }
    return 0;
}
