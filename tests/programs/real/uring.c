/* Reads its own file through io_uring, or with `read` where the kernel offers none. */
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *map(int ring, size_t size, off_t part)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, ring, part);
}

int main(int argc, char **argv)
{
    char start[5] = {0};
    int file = open(argv[0], O_RDONLY);
    struct io_uring_params layout = {0};
    int ring = syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0) {
        fprintf(stderr, "no io_uring: %s\n", strerror(errno));
        read(file, start, 4);
    } else {
        char *queue = map(ring, layout.sq_off.array + sizeof(int), IORING_OFF_SQ_RING);
        struct io_uring_sqe *request = map(ring, sizeof *request, IORING_OFF_SQES);
        *request = (struct io_uring_sqe){
            .opcode = IORING_OP_READ, .fd = file, .addr = (long)start, .len = 4};
        *(int *)(queue + layout.sq_off.array) = 0;
        *(int *)(queue + layout.sq_off.tail) = 1;
        syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
    }
    puts(start + 1);
}
