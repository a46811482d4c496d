/* Makes the system calls that stdin lists, and leaves each one's results in its place.
 * Usage: call_sequences USER [edited]. With `edited`, it prints the whole list at the end. */
#define _GNU_SOURCE
#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum When { ALWAYS, ORIGINAL, EDITED, DECISION, END_OF_SEQUENCE };
enum { WRITE_THROUGH_A_MAPPING = -1 };

struct Call {
    long when, number, pointers, arg[6], result;
    char data[304]; /* an argument whose bit is set in `pointers` is an offset into this */
} calls[12000];

int edited;

void decide(void) {}

static long write_through_a_mapping(long fd, long sharing, long letter)
{
    struct stat status;
    if (syscall(SYS_fstat, fd, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        return 0;
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, sharing, fd, 0);
    if (page == MAP_FAILED)
        return -1;
    long before = page[0];
    page[0] = letter;
    munmap(page, 4096);
    return before;
}

static void make(struct Call *call)
{
    long a[6];
    for (int i = 0; i < 6; i++)
        a[i] = call->arg[i] + (call->pointers >> i & 1 ? (long)call->data : 0);
    long result = call->number == WRITE_THROUGH_A_MAPPING
                      ? write_through_a_mapping(a[0], a[1], a[2])
                      : syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
    call->result = result < 0 ? -errno : result;
}

int main(int count, char **words)
{
    int user = atoi(words[1]), is_native = edited = count > 2;
    long size = read(0, calls, sizeof calls);
    signal(SIGPIPE, SIG_IGN);
    if (user != (int)getuid() && (setgroups(0, NULL) || setgid(user) || setuid(user)))
        return 1;
    for (struct Call *call = calls; call < calls + size / sizeof *calls; call++) {
        if (call->when == DECISION)
            decide();
        else if (call->when == END_OF_SEQUENCE && edited && !is_native)
            _exit(0);
        else if (call->when == ALWAYS || call->when == (edited ? EDITED : ORIGINAL))
            make(call);
    }
    return is_native && write(1, calls, size) != size;
}
