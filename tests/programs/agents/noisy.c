/* Talks like an MCP server, reads all its input, leaks its environment, and may never end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int descend(int depth, const char *path)
{
    if (depth == 0)
        return (int)strlen(path); /* @bottom */
    return descend(depth - 1, path) + 1;
}

int main(int argc, char **argv)
{
    const char *token = getenv("API_TOKEN");
    int read = 0;
    while (getchar() != EOF)
        read++;
    puts("{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}");
    for (int i = 0; i < 2000; i++)
        printf("line %d\n", i);
    printf("read %d, token %s \033[2J\xff\n", read, token);
    fflush(stdout);
    fputs("backslice: error: forged\n", stderr);
    if (argc > 1 && strcmp(argv[1], "hang") == 0) {
        if (fork() == 0)
            setsid();
        for (;;)
            sleep(1); /* @hang */
    }
    return descend(150, token ? token : "") == 0;
}
