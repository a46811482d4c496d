/* Takes a value from each kind of input. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int argument = atoi(argv[2]);
    char variable = getenv("COLOUR")[1];

    int file = open(argv[1], O_RDONLY);
    char sought, received[4];
    pread(file, &sought, 1, 7);
    char mapped = ((char *)mmap(NULL, 10, PROT_READ, MAP_PRIVATE, file, 0))[4];

    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    write(ends[0], "abcdefgh", 8);
    recv(ends[1], received, 4, 0);
    recv(ends[1], received, 4, MSG_PEEK);
    recv(ends[1], received, 4, 0);

    char line[80];
    int mode = 0, length = 0;
    while (fgets(line, sizeof line, stdin)) {
        if (strncmp(line, "fast", 4) == 0)
            mode = 7; /* @mode */
        length = strlen(line);
    }
    return argument + variable + sought + mapped + received[1] + mode + length + argc < 0; /* @end */
}
