/* A full-screen menu in raw mode. Enter crashes if the cursor has left the list; `q` leaves. */
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static const char *const dishes[] = {"soup", "pie"};
static struct winsize window;

static void measure(int signal) { ioctl(1, TIOCGWINSZ, &window); }

static const char *dish_at(int row)
{
    if (row > 1) {   /* @guard */
        return NULL; /* @origin */
    }
    return dishes[row % 2];
}

int main(void)
{
    struct termios cooked, raw;
    if (tcgetattr(0, &cooked))
        return 1;
    raw = cooked;
    cfmakeraw(&raw);
    tcsetattr(0, TCSANOW, &raw);
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = measure}, NULL);
    measure(0);
    int row = 0;
    for (char key = 0; key != 'q';) {
        dprintf(1, "\033[?1049h\033[2J\033[Hrow %d in %d columns.", row, window.ws_col);
        if (read(0, &key, 1) != 1)
            continue;
        row += key == 'j';
        if (key == '\r') {
            const char *dish = dish_at(row); /* @before */
            dprintf(1, "%c", *dish);         /* @crash */
            break;
        }
    }
    dprintf(1, "\033[?1049l");
    return tcsetattr(0, TCSANOW, &cooked);
}
