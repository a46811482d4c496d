/* Each scene goes another way for another number. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int number;
static long total;

static int is_wanted(int item)
{
    return item == number; /* @wanted */
}

static void loops(void)
{
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < (row ? 2 : number); column++) /* @columns */
            total = row * 10 + column;
        if (is_wanted(row)) /* @skip */
            continue;
        total = row;
        total = row + 1;
        total = row + 2;
        total = row + 3;
    }
    total = number * 1000000L; /* @large */
}

static void spin(int rounds)
{
    for (int round = 0; round < rounds; round++) /* @rounds */
        total = round;
}

static void late(void)
{
    spin(60000);
    if (number > 1) /* @late */
        spin(20000);
    total = number; /* @last */
}

static sem_t turns[3];
static int *volatile shared;

static void *publish(void *value)
{
    shared = value; /* @publish */
    return NULL;
}

static void *withdraw(void *unused)
{
    spin(3000);
    shared = NULL; /* @withdraw */
    return unused;
}

static void *in_turn(void *turn)
{
    pthread_t child;
    sem_wait(turn);
    pthread_create(&child, NULL, turn == turns ? publish : withdraw, &number);
    pthread_join(child, NULL);
    sem_post(&turns[2]);
    return NULL;
}

static void threads(void)
{
    pthread_t parents[2];
    for (int each = 0; each < 3; each++)
        sem_init(&turns[each], 0, 0);
    for (int each = 0; each < 2; each++)
        pthread_create(&parents[each], NULL, in_turn, &turns[each]);
    for (int each = 0; each < 2; each++) {
        sem_post(&turns[each ^ number]);
        sem_wait(&turns[2]);
    }
    for (int each = 0; each < 2; each++)
        pthread_join(parents[each], NULL);
    total = *shared; /* @use */
}

int main(int argc, char **argv)
{
    sscanf(argv[argc - 1], "%d", &number);
    if (!strcmp(argv[1], "loops"))
        loops();
    else if (!strcmp(argv[1], "late"))
        late();
    else if (!strcmp(argv[1], "threads"))
        threads();
    else
        printf("%d\n", number);
    return 0;
}
