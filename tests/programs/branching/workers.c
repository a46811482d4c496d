/* Threads take jobs from one pipe. The kernel may serve them in another order than they return. */
#include "../replay/report.h"
#include <pthread.h>

enum { WORKERS = 3, JOBS = 12 };

static int jobs[2], done[2];

static void *work(void *unused)
{
    long sum = 0;
    for (int job; read(jobs[0], &job, sizeof job) == sizeof job;) {
        for (int i = 0; i < job; i++)
            sum += job;
        CHECK(write(done[1], &job, sizeof job) == sizeof job);
    }
    return (void *)sum;
}

int main(void)
{
    pthread_t threads[WORKERS];
    CHECK(pipe(jobs) == 0 && pipe(done) == 0);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int first = 1; first < JOBS; first += WORKERS) {
        int batch[WORKERS] = {first, first + 1, first + 2};
        CHECK(write(jobs[1], batch, sizeof batch) == sizeof batch);
        for (int i = 0, job; i < WORKERS; i++) {
            CHECK(read(done[0], &job, sizeof job) == sizeof job);
            say("%d", job);
        }
    }
    close(jobs[1]);
    for (int i = 0; i < WORKERS; i++) {
        void *sum;
        pthread_join(threads[i], &sum);
        say("%ld", (long)sum);
    }
}
