/* Starts the program argv[1] in every way that there is. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static char *environment[] = {"ONE=1", "TMPDIR=/no/such/folder", NULL};

int main(int argc, char **argv)
{
    if (argc == 1)
        return puts("again") < 0;
    char long_name[300] = {0};
    memset(long_name, 'n', sizeof long_name - 1);
    pid_t child;

    if (!fork())
        execve(argv[1], (char *[]){"-short", "describe", "", "a b", NULL}, environment);
    wait(NULL);
    if (!vfork())
        execve(argv[1], (char *[]){long_name, "describe", NULL}, environment + 2);
    wait(NULL);
    posix_spawn(&child, argv[1], NULL, NULL, (char *[]){"spawned", "describe", NULL}, environment);
    wait(NULL);
    if (!fork()) {
        setrlimit(RLIMIT_STACK, &(struct rlimit){4 << 20, 4 << 20});
        struct rlimit files;
        getrlimit(RLIMIT_NOFILE, &files);
        files.rlim_cur = 100;
        setrlimit(RLIMIT_NOFILE, &files);
        fexecve(open(argv[1], O_RDONLY | O_CLOEXEC), (char *[]){"by-fd", "describe", NULL}, environment);
    }
    wait(NULL);
    execv("/no/such/program", argv);
    execv("/proc/self/exe", (char *[]){"self", NULL});
    return 1;
}
