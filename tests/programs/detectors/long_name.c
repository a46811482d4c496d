/* The shape of a bug in ncompress: a file's name is copied to a buffer of a fixed size. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

__attribute__((noinline)) static void compress_file(char **name)
{
    char path[32];
    struct stat status;
    strcpy(path, *name); /* @cause @failure */
    if (stat(path, &status) != 0)
        perror(path);
}

int main(int argc, char **argv)
{
    char *usual = "/";
    compress_file(argc > 1 ? argv + 1 : &usual);
    return 0;
}
