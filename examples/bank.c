/* Two tellers add to one balance without a lock. Very rarely, a deposit is lost. */
#include <assert.h>
#include <pthread.h>

static long balance;

static void *teller(void *patience)
{
    for (int i = 0; i < 5; i++) {
        for (volatile long wait = 0; wait < (long)patience; wait++) {
        }
        balance += 10;
    }
    return NULL;
}

int main(void)
{
    pthread_t first, second;
    pthread_create(&first, NULL, teller, (void *)20000);
    pthread_create(&second, NULL, teller, (void *)31000);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    assert(balance == 100);
    return 0;
}
