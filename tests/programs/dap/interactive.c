/* Uses its terminal: a line of input, the window's size, and Ctrl-C. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static volatile sig_atomic_t arrived[NSIG];

static void note(int number)
{
    arrived[number] = 1;
}

static void await(int number)
{
    while (!arrived[number])
        usleep(1000);
}

static int columns(void)
{
    struct winsize size = {0};
    ioctl(1, TIOCGWINSZ, &size);
    return size.ws_col;
}

int main(void)
{
    char name[32];
    signal(SIGINT, note);
    signal(SIGWINCH, note);
    printf("%s has %d columns, name?\n", getenv("TERM"), columns());
    fgets(name, sizeof name, stdin);
    printf("hello %s", name); /* @greet */
    await(SIGWINCH);
    printf("now %d columns\n", columns());
    await(SIGINT);
    puts("interrupted");
    return 0;
}
