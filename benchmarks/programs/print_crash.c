/* Linked into a program, this prints the addresses on the stack of a crash. */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void print_stack(int number)
{
    enum { HANDLER_FRAMES = 2, MOST = 16 };
    void *frames[MOST];
    int count = backtrace(frames, MOST);
    /* All but the first are return addresses, which may be on the line after the call. */
    for (int i = HANDLER_FRAMES; i < count; i++)
        dprintf(2, "\ncrash %p\n", (void *)((char *)frames[i] - (i > HANDLER_FRAMES)));
    _exit(128 + number);
}

__attribute__((constructor)) static void catch_crashes(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = print_stack}, NULL);
}

/* Keeps the program from putting its own handler in place of ours. */
void (*signal(int number, void (*handler)(int)))(int)
{
    (void)number;
    (void)handler;
    return SIG_DFL;
}
