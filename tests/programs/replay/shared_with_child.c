/* Waits, without a system call, for another process to write its memory. */
#include "report.h"

int main(void)
{
    volatile long *shared =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (fork() == 0) {
        usleep(20000);
        *shared = 1234567;
        _exit(0);
    }
    while (*shared == 0) {
    }
    wait(NULL);
    say("%ld", *shared);
}
