/* Prints in many ways. With an argument, stdout is unbuffered (n), by the line (l) or wide (w). */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wchar.h>

#define APART __attribute__((noipa))

APART static int price(int row)
{
    if (row == 734)
        return -1; /* @bad_price */
    return row * 3; /* @good_price */
}

APART static void emit(const char *key, int value)
{
    printf("%s=%d\n", key, value); /* @emit */
}

APART static void say(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    vfprintf(stderr, format, list); /* @say */
    va_end(list);
}

static void *worker(void *unused)
{
    puts("from the worker"); /* @worker */
    return unused;
}

int main(int argc, char **argv)
{
    char mode = argc > 1 ? argv[1][0] : 'f';
    if (mode == 'w') {
        wprintf(L"wide first %d\n", argc); /* @wide_first */
        wprintf(L"wide second\n"); /* @wide_second */
        return 0;
    }
    if (mode == 'n' || mode == 'l')
        setvbuf(stdout, NULL, mode == 'n' ? _IONBF : _IOLBF, 0);
    volatile int apples = 41; /* @apples */
    volatile int pears = 42; /* @pears */
    volatile double weight = 2.5; /* @weight */
    volatile long last = 77; /* @last */
    volatile char letter = '#'; /* @letter */
    printf("early %d", apples); /* @early */
    printf(" and %5d|%-6.2f|\n", pears, weight); /* @second_half */
    printf("many %d %d %d %d %d %d <%ld>\n", 1, 2, 3, 4, 5, apples, last); /* @many */
    putchar(letter); /* @putchar */
    char line[64];
    snprintf(line, sizeof line, "direct %d:%d\n", apples, pears); /* @formatted */
    (void)!write(1, line, strlen(line)); /* @write */
    (void)!writev(2, (struct iovec[]){{"gath", 4}, {"ered\n", 5}}, 2); /* @writev */
    say("listed %d then %d\n", apples, pears); /* @listed */
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    int rows = 1000; /* @rows */
    for (int row = 0; row < rows; row++) { /* @loop */
        char key[16];
        snprintf(key, sizeof key, "row%d", row); /* @key */
        emit(key, price(row));
    }
    if (apples < pears) /* @fewer */
        puts("fewer apples"); /* @fixed */
    if (mode == 'c')
        abort();
}
