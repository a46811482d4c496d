/* Uses a file both through a shared mapping and through calls. A branch sets `edited`, as a second
   argument does natively. The first argument names the scene, and a capital makes the file large. */
#define _GNU_SOURCE
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, BOTH = PROT_READ | PROT_WRITE };

char edited;
static const char *scene;
static int file;

static int is(const char *name) { return strcasecmp(scene, name) == 0; }
static char letter(void) { return "oe"[(int)edited]; }
static void put(char byte, off_t offset) { pwrite(file, &byte, 1, offset); }

void middle(void) {}
void late(void) {}

int main(int argc, char **argv)
{
    edited |= argc > 2;
    scene = argv[1];
    size_t size = isupper(*scene) ? 8 << 20 : 3 * PAGE;
    file = open("file", O_RDWR | O_CREAT | O_TRUNC, 0600);
    ftruncate(file, size + PAGE);
    put('a', PAGE);
    char *bytes = mmap(NULL, size, is("protected") ? PROT_READ : BOTH, MAP_SHARED, file, 0);
    char *seen = bytes + PAGE, got = 0;
    middle();
    if (is("moved")) {
        void *room = mmap(NULL, size + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        bytes = mremap(bytes, size, size + PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, room);
        seen = bytes + PAGE;
    } else if (is("split")) {
        munmap(bytes, PAGE);
    } else if (is("protected")) {
        mprotect(seen, PAGE, BOTH);
    } else if (is("twice")) {
        seen = (char *)mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0) + PAGE;
    }
    late();
    if (is("skipped")) {
        if (!edited)
            put('b', PAGE);
    } else if (is("truncated")) {
        printf("%c ", *seen);
        ftruncate(file, PAGE + edited);
        ftruncate(file, size);
    } else if (is("contested")) {
        printf("%c ", *seen);
        put(letter(), PAGE + 1);
        if (fork() == 0)
            _exit(*seen = seen[1]);
        wait(NULL);
    } else {
        bytes[PAGE + 1] = letter();
        put(letter(), PAGE);
    }
    pread(file, &got, 1, PAGE + 1);
    printf("%d %d %d\n", seen[0], seen[1], got);
}
