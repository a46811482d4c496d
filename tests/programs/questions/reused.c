/* Memory that is not a block or a frame, and that several owners have in turn. */
#include <pthread.h>
#include <sys/mman.h>

static __thread long mine;

static void *worker(void *number)
{
    mine = (long)number; /* @mine */
    return NULL;         /* @leave */
}

int main(void)
{
    for (long i = 1; i < 4; i++) {
        long *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* @map */
        *page = i;          /* @page */
        munmap(page, 4096); /* @unmap */
        pthread_t thread;
        pthread_create(&thread, NULL, worker, (void *)i);
        pthread_join(thread, NULL);
    }
    return 0;
}
