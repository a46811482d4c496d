/* Says what it was given, and ends as its first argument tells it to. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

extern char **environ;

int main(int argc, char **argv)
{
    const char *ending = argc > 1 ? argv[1] : "0";
    struct rlimit stack, files;
    getrlimit(RLIMIT_STACK, &stack);
    getrlimit(RLIMIT_NOFILE, &files);
    if (strcmp(ending, "describe") == 0) {
        for (int i = 0; i < argc; i++)
            printf("[%s]", argv[i]);
        for (char **each = environ; *each; each++)
            printf("{%s}", *each);
        printf(" %ld %ld\n", (long)stack.rlim_cur, (long)files.rlim_cur);
    }
    if (strcmp(ending, "wait") == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        pause();
    }
    int *target = NULL; /* @origin */
    if (strcmp(ending, "crash") == 0)
        *target = 1; /* @crash */
    return atoi(ending);
}
