/* Starts children in every usual way. They talk back through a pipe and their exit status. */
#include "report.h"
#include <spawn.h>

static int status_of(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return WEXITSTATUS(status);
}

int main(void)
{
    int ends[2];
    char text[32] = "";
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0)
        exit(write(ends[1], "forked", 6));
    CHECK(read(ends[0], text, 6) == 6);
    say("%s %d", text, status_of(child));

    if ((child = vfork()) == 0)
        _exit(3);
    say("vfork %d", status_of(child));
    say("system %d", WEXITSTATUS(system("exit 4")));

    CHECK(posix_spawnp(&child, "sh", NULL, NULL, (char *[]){"sh", "-c", "exit 5", 0}, environ) == 0);
    say("spawn %d", status_of(child));
    say("no such program %d", posix_spawnp(&child, "no-such", NULL, NULL, (char *[]){"", 0}, environ));

    FILE *shell = popen("printf 'from a shell'", "r");
    say("%s", fgets(text, sizeof text, shell));
    say("pclose %d", pclose(shell));
}
