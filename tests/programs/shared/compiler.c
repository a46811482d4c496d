/* Writes code through one mapping and runs it through another, as compilers do that never let a
   page be both writable and executable. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    size_t size = atol(argv[1]);
    int file = memfd_create("code", 0);
    ftruncate(file, size);
    char *draft = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    char *code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    int sum = 0;
    for (int value = 1; value <= 20; value++) {
        size_t at = value % 2 ? 0 : 4093; /* the second lies across two pages */
        draft[at] = 0xb8;                 /* mov eax, value */
        memcpy(draft + at + 1, &value, sizeof value);
        draft[at + 5] = 0xc3; /* ret */
        sum += ((int (*)(void))(code + at))();
    }
    printf("%d\n", sum);
}
