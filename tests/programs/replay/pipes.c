/* More than a pipe holds, so both threads block in turn. */
#include "report.h"
#include <pthread.h>

static int ends[2];
static char sent[200000], received[sizeof sent];

static void *produce(void *unused)
{
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = i % 251;
    CHECK(write(ends[1], sent, sizeof sent) == sizeof sent);
    close(ends[1]);
    return NULL;
}

int main(void)
{
    pthread_t thread;
    CHECK(pipe(ends) == 0);
    pthread_create(&thread, NULL, produce, NULL);
    long total = 0, count;
    while ((count = read(ends[0], received + total, sizeof received - total)) > 0)
        total += count;
    pthread_join(thread, NULL);
    say("%ld %x", total, hash(received, total));
}
