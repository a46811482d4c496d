/* Two transfers in opposite directions each lock their source account first. */
#include "work.h"

struct account {
    pthread_mutex_t lock;
    long balance;
};

static struct account savings = {PTHREAD_MUTEX_INITIALIZER, 100};
static struct account checking = {PTHREAD_MUTEX_INITIALIZER, 100};

static void transfer(struct account *from, struct account *to, long amount)
{
    struct account *first = from, *second = to;
    WHEN_FIXED(if (first > second) (first = to, second = from));
    pthread_mutex_lock(&first->lock);  /* @first */
    pthread_mutex_lock(&second->lock); /* @second */
    from->balance -= amount;
    to->balance += amount;
    pthread_mutex_unlock(&second->lock);
    pthread_mutex_unlock(&first->lock);
}

static void *save(void *unused)
{
    for (int i = 0; i < 3; i++) {
        work(20000);
        transfer(&checking, &savings, 10); /* @save */
    }
    return unused;
}

static void *spend(void *unused)
{
    for (int i = 0; i < 3; i++) {
        work(33000);
        transfer(&savings, &checking, 5); /* @spend */
    }
    return unused;
}

int main(void)
{
    pthread_t saver, spender;
    pthread_create(&saver, NULL, save, NULL);
    pthread_create(&spender, NULL, spend, NULL);
    pthread_join(saver, NULL); /* @join */
    pthread_join(spender, NULL);
    printf("total %ld\n", savings.balance + checking.balance);
}
