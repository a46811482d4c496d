/* An atomicity violation without a data race: every access holds the lock, but the test and the
   sale are separate critical sections, so the last ticket can be sold twice. */
#include "work.h"

static int tickets = 5;
static pthread_mutex_t tickets_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t sale_lock = PTHREAD_MUTEX_INITIALIZER;

static int tickets_left(void)
{
    pthread_mutex_lock(&tickets_lock);
    int left = tickets; /* @test */
    pthread_mutex_unlock(&tickets_lock);
    return left;
}

static void take_ticket(void)
{
    pthread_mutex_lock(&tickets_lock);
    tickets--; /* @take */
    pthread_mutex_unlock(&tickets_lock);
}

static void *sell(void *pace)
{
    for (int i = 0; i < 4; i++) {
        work((unsigned long)pace);
        WHEN_FIXED(pthread_mutex_lock(&sale_lock));
        if (tickets_left() > 0)
            take_ticket();
        WHEN_FIXED(pthread_mutex_unlock(&sale_lock));
    }
    return NULL;
}

int main(void)
{
    pthread_t desk, phone;
    pthread_create(&desk, NULL, sell, (void *)20000);
    pthread_create(&phone, NULL, sell, (void *)33000);
    pthread_join(desk, NULL);
    pthread_join(phone, NULL);
    assert(tickets == 0); /* @failure */
    puts("sold out");
}
