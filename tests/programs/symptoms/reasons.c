/* Each way of printing errno's text, after a call that fails in its own way. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char line[100], room[100];
    fopen("/no/such/file", "r"); /* @missing */
    perror(argv[argc - 1]);
    close(-1); /* @closed */
    int saved = errno;
    errno = 0;
    fprintf(stderr, "saved: %s\n", strerror(saved));
    chdir("/dev/null"); /* @file */
    printf("%d percent: %m\n", argc + 40);
    mkdir("/", 0); /* @exists */
    warn("warned %d", argc + 50);
    open("/", O_WRONLY); /* @folder */
    snprintf(line, sizeof line, "copied: %s!", strerror(errno));
    puts(line);
    strtol("99999999999999999999", NULL, 10); /* @range */
    error(0, errno, "gnu");
    dup3(0, 0, 0); /* @invalid */
    puts(strerror_r(errno, room, sizeof room));
    errno = ENOSPC; /* @assigned */
    perror(NULL);
    int ends[2];
    pipe(ends);
    lseek(ends[0], 0, SEEK_SET); /* @first */
    const char *volatile kept = strerror(errno);
    lseek(ends[1], 0, SEEK_SET);
    const char *volatile unused = strerror(errno);
    printf("kept: %s\n", kept);
    return !unused;
}
