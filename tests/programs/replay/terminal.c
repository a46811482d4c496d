#include "report.h"
#include <sys/ioctl.h>
#include <termios.h>

int main(void)
{
    int outside = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(outside >= 0 && grantpt(outside) == 0 && unlockpt(outside) == 0);
    int inside = open(ptsname(outside), O_RDWR | O_NOCTTY);

    struct termios modes;
    struct winsize size;
    CHECK(tcgetattr(inside, &modes) == 0);
    CHECK(ioctl(outside, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = 80}) == 0);
    CHECK(ioctl(inside, TIOCGWINSZ, &size) == 0);
    say("%d %x %dx%d", isatty(inside), modes.c_lflag, size.ws_col, size.ws_row);

    char line[16] = "";
    CHECK(write(outside, "typo\177ed\n", 8) == 8 && read(inside, line, sizeof line) == 6);
    say("%.5s", line);
}
