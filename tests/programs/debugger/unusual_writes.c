/* Memory that changes in other ways than by a plain store. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096 };

int counter;
char signal_stack[4 * PAGE];

static void handler(int number) { (void)number; }

static char *anonymous(void *at, int flags)
{
    return mmap(at, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

static char *mapped_file(int *fd, char path[32])
{
    *fd = memfd_create("data", 0);
    sprintf(path, "/proc/self/fd/%d", *fd);
    if (write(*fd, "abcd", 4) != 4 || ftruncate(*fd, 2 * PAGE))
        _exit(1);
    return mmap(0, 2 * PAGE, PROT_READ, MAP_SHARED, *fd, 0); /* @map_file */
}

int main(void)
{
    int fd, failed = 0;
    char path[32];
    char *shortened = mapped_file(&fd, path);
    __asm__ volatile("addl $3, %0" : "+m"(counter));
    failed |= truncate(path, 1); /* @truncate */

    char *emptied = mapped_file(&fd, path);
    fd = open(path, O_WRONLY | O_TRUNC); /* @empty */
    failed |= write(fd, "x", 1) != 1;

    char *punched = mapped_file(&fd, path);
    failed |= fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 1, 2); /* @punch */

    char *advised = anonymous(0, 0), *replaced = anonymous(0, 0), *again = anonymous(0, 0);
    char *fresh = anonymous(0, 0), *source = anonymous(0, 0), *target = anonymous(0, 0);
    *advised = *replaced = *again = *target = 1;
    *source = 2; /* @source */
    madvise(advised, PAGE, MADV_DONTNEED); /* @advise */
    mmap(replaced, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0); /* @replace */
    munmap(again, PAGE);
    mmap(again, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0); /* @again */
    mremap(source, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target); /* @move */

    sigaltstack(&(stack_t){signal_stack, 0, sizeof signal_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1); /* @raise */

    printf("%d %d %d %d\n", shortened[2], emptied[2], punched[2], *fresh);
    return failed; /* @end */
}
