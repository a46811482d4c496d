/* Two tellers add to one balance without a lock, so one deposit can overwrite another. */
#include "work.h"

enum { DEPOSITS = 5 };

static long balance;
pthread_mutex_t balance_lock = PTHREAD_MUTEX_INITIALIZER;

static void *take_cash(void *unused)
{
    for (int i = 0; i < DEPOSITS; i++) {
        work(20000);
        WHEN_FIXED(pthread_mutex_lock(&balance_lock));
        balance += 10; /* @cash */
        WHEN_FIXED(pthread_mutex_unlock(&balance_lock));
    }
    return unused;
}

static void *take_cheques(void *unused)
{
    for (int i = 0; i < DEPOSITS; i++) {
        work(31000);
        WHEN_FIXED(pthread_mutex_lock(&balance_lock));
        balance += 1000; /* @cheque */
        WHEN_FIXED(pthread_mutex_unlock(&balance_lock));
    }
    return unused;
}

int main(void)
{
    pthread_t cash, cheques;
    pthread_create(&cash, NULL, take_cash, NULL);
    pthread_create(&cheques, NULL, take_cheques, NULL);
    pthread_join(cash, NULL);
    pthread_join(cheques, NULL);
    assert(balance == DEPOSITS * 1010); /* @failure */
    printf("balance %ld\n", balance);
}
