/* Reads what another process writes to shared memory: its child, through an anonymous mapping
   (`anonymous`) or a System V segment (`sysv`), or a stranger, through the file that it is given. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    volatile int *shared;
    int file = open(argv[1], O_RDWR);
    if (strcmp(argv[1], "sysv") == 0) {
        int segment = shmget(IPC_PRIVATE, 4096, 0600);
        shared = shmat(segment, NULL, 0);
        shmctl(segment, IPC_RMID, NULL);
    } else {
        int flags = MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0);
        shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags, file, 0);
    }
    if (file >= 0) {
        write(1, "mapped\n", 7);
        getchar();
    } else if (fork() == 0) {
        *shared = 42;
        _exit(0);
    }
    wait(NULL);
    int seen = *shared;
    printf("%d\n", seen); /* @print */
}
