/* One timer is set and never fires, and one is used after it has been freed. */
#include <stdlib.h>

struct timer {
    int delay;
};

static struct timer *set_timer(int delay)
{
    struct timer *timer = malloc(sizeof *timer);
    timer->delay = delay; /* @store */
    return timer;
}

static void fire(struct timer *timer)
{
    free(timer);
}

int main(void)
{
    int delay = 30; /* @origin */
    struct timer *first = set_timer(10), *second = set_timer(20), *third = set_timer(delay);
    int late = third->delay; /* @load */
    fire(first);
    fire(third);
    return late + second->delay + (first->delay & 0) - 50 + (*(volatile int *)first & 0); /* @use */
}
