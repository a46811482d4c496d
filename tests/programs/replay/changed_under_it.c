/* Another process writes a file that this one has mapped privately, which is not watched. */
#include "report.h"

int main(void)
{
    int writer = open("file", O_WRONLY | O_CREAT, 0600);
    ftruncate(writer, PAGE);
    volatile long *word = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open("file", O_RDONLY), 0);
    if (fork() == 0) {
        usleep(20000);
        _exit(write(writer, &(long){1234567}, sizeof(long)) < 0);
    }
    while (*word == 0) {
    }
    wait(NULL);
    say("%ld", *word);
}
