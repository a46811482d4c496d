/* Reads beyond the end of a mapped file. With an argument, it is a child that cuts the file. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096 };

int main(int argc, char **argv)
{
    int file = fileno(tmpfile());
    ftruncate(file, 2 * PAGE);
    char *bytes = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (argc == 1)
        ftruncate(file, PAGE);
    else if (fork() == 0)
        return ftruncate(file, PAGE);
    wait(NULL);
    if (argc > 2) /* @grow */
        ftruncate(file, 2 * PAGE);
    return bytes[PAGE];
}
