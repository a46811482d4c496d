/* Strings: short ones, a long one, one at the end of its mapping, and arrays with no terminator. */
#include <string.h>
#include <sys/mman.h>

struct label {
    char start[8];
    long length;
} labels[2];

__attribute__((noipa)) struct label *label(const char *text)
{
    struct label *made = &labels[strlen(text) % 2];
    strncpy(made->start, text, sizeof made->start);
    made->length = strlen(text);
    return made;
}

/* Optimised, its last instruction before `ret` ends in the byte of `pop %rbp`. */
__attribute__((noipa)) char *further(char *text) { return text + 0x5d; }

int main(void)
{
    char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(page + 4096, 4096);
    memset(page, 'x', 19);
    for (int n = 0; n < 200; n++)
        label(page + 19 - n % 20);
    label(memset(page, 'y', 150));
    further(page);
    label(strcpy(page + 4096 - sizeof "edge", "edge"));
}
