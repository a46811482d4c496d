/* Calls, writes and lines of every kind that the questions about a whole run must tell apart. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct order { int id; double price; };

int total;
int untouched = 7;
static jmp_buf escape;

int never_called(void) { return 1; /* @never */ }

int add(int amount, const char *label)
{
    total += amount; /* @add */
    return total + (label[0] == 'x');
}

int factorial(int n)
{
    int product = 1; /* @one */
    if (n > 1)
        product = n * factorial(n - 1); /* @recurse */
    return product; /* @product */
}

int countdown(int n)
{
    do
        n--; /* @down */
    while (n > 0);
    return n;
}

int checked(int n)
{
    if (n % 2)
        longjmp(escape, 1);
    return n;
}

int plain(int n) { return 100 + n; }

struct order priced(int id, double price) { return (struct order){id, price}; }

int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

void noted(void) {}
void handler(int number) { noted(); }

void *worker(void *shared)
{
    *(int *)shared = 41; /* @shared */
    add(1000, "worker"); /* @worker */
    return NULL;
}

void scopes(void)
{
    {
        char first[64];
        strcpy(first, "first"); /* @first */
        first[0] = 'F';
    }
    {
        char second[64];
        strcpy(second, "second"); /* @second */
        second[0] = 'S'; /* @capital */
    }
}

void reuse(void)
{
    struct order *early = malloc(sizeof *early);
    early->id = 1; /* @early */
    free(early);
    struct order *middle = malloc(sizeof *middle);
    middle->id = 2; /* @middle */
    middle = realloc(middle, sizeof *middle + 1);
    middle->id = 3; /* @resized */
    free(middle);
    struct order *late = malloc(sizeof *late);
    late->id = 4;
}

int main(void)
{
    for (int i = 1; i <= 5; i++) /* @loop */
        add(i, "loop"); /* @call */
    factorial(4); /* @factorial */
    countdown(3);
    countdown(2);
    int (*const steps[])(int) = {checked, checked, plain};
    for (volatile int i = 0; i < 3; i++)
        if (!setjmp(escape))
            steps[i](i); /* @step */
    priced(7, 2.5);
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, ascending); /* @sort */
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    int answer = 0; /* @answer */
    pthread_t thread;
    pthread_create(&thread, NULL, worker, &answer);
    pthread_join(thread, NULL);
    answer++; /* @increment */
    char typed[4] = "";
    read(0, typed, 3); /* @read */
    scopes();
    reuse();
    switch (answer) {
    case 42:
        printf("%d\n", total); /* @print */
        break;
    default:
        abort(); /* @abort */
    }
    return 0;
}
