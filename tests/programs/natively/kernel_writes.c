/* Has the kernel write to memory that is not a call's plain output. */
#include "probe.h"
#include <linux/futex.h>
#include <sys/uio.h>

static pthread_mutex_t inheriting;
static long total;

static void *add(void *unused)
{
    for (int i = 0; i < 50; i++) {
        CHECK(pthread_mutex_lock(&inheriting) == 0);
        long before = total;
        usleep(100);
        total = before + 1;
        CHECK(pthread_mutex_unlock(&inheriting) == 0);
    }
    return NULL;
}

static void *time_out(void *unused)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    say("timed lock %d", pthread_mutex_timedlock(&inheriting, &now));
    return NULL;
}

static void contend(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting, &attributes);
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, add, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    say("total %ld", total);
    pthread_mutex_lock(&inheriting);
    pthread_create(threads, NULL, time_out, NULL);
    pthread_join(threads[0], NULL);
}

int main(void)
{
    static int first, second = 30;
    int add_12 = FUTEX_OP(FUTEX_OP_ADD, 12, FUTEX_OP_CMP_EQ, 0);
    CHECK(syscall(SYS_futex, &first, FUTEX_WAKE_OP_PRIVATE, 1, 1, &second, add_12) == 0);
    say("futex %d", second);

    char *pages = map_pages(2, READ_WRITE);
    struct iovec source = {"abcdef", 6}, targets[] = {{pages, 2}, {pages + PAGE, 9}};
    CHECK(process_vm_writev(getpid(), &source, 1, targets, 2, 0) == 6);
    say("vector %s %s", pages, pages + PAGE);

    CHECK(mprotect(pages, PAGE, PROT_READ) == 0);
    CHECK(pwrite(open("/proc/self/mem", O_RDWR), "forced", 6, (off_t)pages) == 6);
    say("through /proc %s", pages);
    contend();
}
