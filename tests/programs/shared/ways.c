/* Finds 42 where it last saw 11. The argument says how the memory is shared, and who writes it. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SMALL = 4096, LARGE = 64 << 20, BOTH = PROT_READ | PROT_WRITE };

static const char *way;
static const int answer = 42;

static int is(const char *name) { return strcmp(way, name) == 0; }

static int new_file(size_t size)
{
    char name[40];
    sprintf(name, "/backslice-test-%d", getpid());
    int file = is("posix") ? shm_open(name, O_RDWR | O_CREAT, 0600) : open("file", O_RDWR | O_CREAT, 0600);
    shm_unlink(name);
    ftruncate(file, size);
    pwrite(file, &(int){11}, sizeof(int), 0);
    return file;
}

static void write_in_child(int *cell)
{
    *cell = 11;
    if (fork() == 0) { /* @before */
        *cell = answer;
        _exit(0);
    }
    wait(NULL);
}

static int *shared_with_child(void)
{
    if (is("posix"))
        return mmap(NULL, SMALL, BOTH, MAP_SHARED, new_file(SMALL), 0);
    if (is("sysv")) {
        int segment = shmget(IPC_PRIVATE, SMALL, 0600);
        int *cell = shmat(segment, NULL, 0);
        shmctl(segment, IPC_RMID, NULL);
        return cell;
    }
    int *cell = mmap(NULL, is("large") ? LARGE : SMALL, BOTH, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (is("moved")) {
        void *place = mmap(NULL, SMALL, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        cell = mremap(cell, SMALL, SMALL, MREMAP_MAYMOVE | MREMAP_FIXED, place);
    }
    return cell;
}

int main(int argc, char **argv)
{
    way = argv[1];
    int *cell, before = 11;
    if (is("twice") || is("private")) {
        int file = new_file(SMALL);
        cell = mmap(NULL, SMALL, PROT_READ, is("twice") ? MAP_SHARED : MAP_PRIVATE, file, 0);
        int *other = mmap(NULL, SMALL, BOTH, MAP_SHARED, file, 0);
        before = *cell;
        *other = answer;
        getppid();
    } else if (is("write") || is("child-write") || is("outside")) {
        int file = new_file(SMALL);
        cell = mmap(NULL, SMALL, PROT_READ, MAP_SHARED, open("file", O_RDONLY), 0);
        before = *cell;
        if (is("outside")) {
            write(1, "mapped\n", 7);
            getchar();
        } else if (is("write")) {
            write(file, &answer, sizeof answer);
        } else if (fork() == 0) {
            _exit(write(file, &answer, sizeof answer) < 0);
        }
        wait(NULL);
    } else {
        write_in_child(cell = shared_with_child());
    }
    printf("%d %d\n", before, *cell); /* @print */
    fflush(stdout);
    write(1, cell, 1); /* @given */
}
