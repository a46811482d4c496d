/* Maps the file `large`, and uses a few of its pages. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 4096 };

long place = 100 * PAGE;

void use(const char *bytes, size_t size)
{
    char found = bytes[place]; /* @read */
    long across;
    memcpy(&across, bytes + 201 * PAGE - 4, sizeof across);
    printf("%c %.8s ", found, (char *)&across); /* @print */
    fflush(stdout);
    write(1, bytes + 300 * PAGE, 20);

    void *room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bytes = mremap((void *)bytes, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, room);
    printf(" %c%c", bytes[100 * PAGE], bytes[400 * PAGE]);
    madvise((void *)bytes, size, MADV_DONTNEED);
    printf("%c\n", bytes[400 * PAGE]); /* @end */
}

int main(int argc, char **argv)
{
    int file = open("large", O_RDONLY), sharing = strcmp(argv[1], "shared") ? MAP_PRIVATE : MAP_SHARED;
    struct stat status;
    fstat(file, &status);
    use(mmap(NULL, status.st_size, PROT_READ, sharing, file, 0), status.st_size);
}
