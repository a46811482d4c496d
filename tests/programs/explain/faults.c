/* The first argument picks a fault. The second is a number for it to work on. */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int discount(int quantity)
{
    int percent = 0;
    if (quantity > 10) /* @bound */
        percent = 20; /* @granted */
    return percent;
}

static int cost(int quantity)
{
    int full = quantity * 50;
    return full - full * discount(quantity) / 100;
}

static void prices(int last)
{
    printf("%d\n", cost(3));
    printf("%d\n", cost(20));
    printf("%d\n", cost(last)); /* @printed */
}

static void checked(int quantity)
{
    int paid = cost(quantity);
    assert(paid == 400); /* @assertion */
}

struct stack { int items[4]; int count; };

static void push(struct stack *stack, int item) { stack->items[stack->count++] = item; }

static void clear(struct stack *stack)
{
    stack->items[0] = 0; /* @gap */
}

static void omission(void)
{
    struct stack stack = {{0}, 0};
    push(&stack, 7);
    printf("%d\n", stack.items[0]);
    clear(&stack);
    printf("%d\n", stack.count);
}

static void unset(int limit)
{
    int sum; /* @unset */
    for (int i = 0; i < limit; i++)
        sum += i;
    printf("%d\n", sum);
}

static char *kept;

static void remember(char *text)
{
    kept = text; /* @alias */
}

static void twice(void)
{
    char *text = strdup("text");
    remember(text);
    free(text);
    free(kept);
}

static void unchecked(const char *name)
{
    const char *value = getenv(name);
    printf("%c\n", *value); /* @null */
}

static int refuse(int number)
{
    if (number > 5) { /* @refusal */
        fputs("too many\n", stderr);
        return 1;
    }
    return 0;
}

static void spin(int limit)
{
    int step = 2; /* @step */
    alarm(1);
    for (unsigned i = 0; i != (unsigned)limit; i += step) /* @loop */
        continue;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void relock(void)
{
    alarm(1);
    pthread_mutex_lock(&lock); /* @taken */
    pthread_mutex_lock(&lock); /* @waits */
}

static int *shared;

static void *withdraw(void *unused)
{
    shared = NULL; /* @withdrawn */
    return unused;
}

static void race(int number)
{
    pthread_t thread;
    shared = &number;
    pthread_create(&thread, NULL, withdraw, NULL);
    usleep(800000);
    printf("%d\n", *shared); /* @used */
}

int main(int argc, char **argv)
{
    const char *fault = argv[1];
    int number = argc > 2 ? atoi(argv[2]) : 0;
    if (!strcmp(fault, "prices"))
        prices(number);
    else if (!strcmp(fault, "checked"))
        checked(number);
    else if (!strcmp(fault, "omission"))
        omission();
    else if (!strcmp(fault, "unset"))
        unset(number);
    else if (!strcmp(fault, "twice"))
        twice();
    else if (!strcmp(fault, "unchecked"))
        unchecked("NO_SUCH_VARIABLE");
    else if (!strcmp(fault, "refuse"))
        return refuse(number);
    else if (!strcmp(fault, "spin"))
        spin(number);
    else if (!strcmp(fault, "relock"))
        relock();
    else if (!strcmp(fault, "race"))
        race(number);
    return 0;
}
