#include "report.h"

int main(int count, char **arguments)
{
    char line[100];
    while (fgets(line, sizeof line, stdin))
        say("read %.*s", (int)strcspn(line, "\n"), line);
    for (int i = 1; i < count; i++)
        say("argument '%s'", arguments[i]);
    say("variable %s", getenv("REPLAY_TEST"));
    return 3;
}
