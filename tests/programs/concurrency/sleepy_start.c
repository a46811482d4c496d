/* An order violation behind a sleep: main trusts that the loader is done after 20 ms. */
#include "work.h"
#include <unistd.h>

static const char *volatile greeting;

static void *load(void *unused)
{
    greeting = "hello"; /* @load */
    return unused;
}

int main(void)
{
    pthread_t loader;
    pthread_create(&loader, NULL, load, NULL);
    usleep(20000);
    WHEN_FIXED(pthread_join(loader, NULL));
    printf("%c\n", greeting[0]); /* @failure */
}
