/* main closes the journal when its own long job is done, trusting that the short one is too. */
#include "work.h"

struct journal {
    int entries;
};

static struct journal *volatile journal;

static void *short_job(void *unused)
{
    work(1000);
    journal->entries++; /* @failure */
    return unused;
}

int main(void)
{
    static struct journal opened;
    journal = &opened; /* @open */
    pthread_t helper;
    pthread_create(&helper, NULL, short_job, NULL);
    work(8000000);
    WHEN_FIXED(pthread_join(helper, NULL));
    journal = NULL; /* @close */
#ifndef FIXED
    pthread_join(helper, NULL);
#endif
    printf("entries %d\n", opened.entries);
}
