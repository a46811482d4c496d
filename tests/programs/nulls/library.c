/* Nulls and writes that come by way of the C library or of zeroed memory. Each marked line crashes
   in one of the cases of `main`, and must be reported. */
#include <backslice/mix.h>
#include <netdb.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int *none, is_ready;
static sem_t asked, answered;

static void *serve(void *unused)
{
    for (;;) {
        if (sem_wait(&asked))
            exit(1);
        is_ready = 1;
        sem_post(&answered);
    }
}

static int served(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    is_ready = 0;
    sem_post(&asked);
    sem_wait(&answered);
    return is_ready ? *none : 0; /* @endless_thread */
}

static void *give_up(void *unused) { return NULL; }

static int joined(void)
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, give_up, NULL);
    pthread_join(thread, &result);
    return *(int *)result; /* @joined */
}

static int specific(void)
{
    pthread_key_t key;
    pthread_key_create(&key, NULL);
    return *(int *)pthread_getspecific(key); /* @specific */
}

static int by_place(const void *a, const void *b) { return (a > b) - (a < b); }

static int searched(void)
{
    char *pairs[][2] = {{"a", "one"}, {"b", NULL}};
    char **row = bsearch(pairs[1], pairs, 2, sizeof *pairs, by_place);
    return row ? *row[1] : 0; /* @searched */
}

static int written_through(int way)
{
    char text[] = "5x", *inside;
    if (way)
        strtol(text, &inside, 10);
    else if (!(inside = strtok(text, " ")))
        return 0;
    if (text[0] != '5' || text[1] != 'x')
        return 0;
    *inside = 0;
    if (!text[0])
        return *none; /* @token */
    return text[1] ? 0 : *none; /* @end */
}

static int listed(void)
{
    struct addrinfo hints, *first;
    hints.ai_flags = AI_NUMERICHOST;
    hints.ai_family = AF_INET;
    hints.ai_socktype = SOCK_STREAM;
    hints.ai_protocol = 0;
    return getaddrinfo("127.0.0.1", NULL, &hints, &first) ? 0 : first->ai_next->ai_flags; /* @list */
}

struct page { int *owner; };
struct wiped { int *p; };

static void wipe(unsigned char *bytes, int with, size_t size)
{
    while (size--)
        *bytes++ = with;
}

static int zeroed(int way)
{
    struct page *page = mmap(NULL, sizeof *page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct wiped wiped = {&way};
    wipe((unsigned char *)&wiped, 0, sizeof wiped);
    if (way)
        return *page->owner; /* @mapped */
    return *wiped.p; /* @wiped */
}

union value { char *text; int *number; int small; };
static int text_of(union value *value) MIX(typed) { return *value->text; } /* @first_member */
static int number_of(union value *value) MIX(typed) { return *value->number; } /* @second_member */

int main(int argc, char **argv)
{
    union value value = {0};
    switch (argc) {
    case 1: return served();
    case 2: return joined();
    case 3: return specific();
    case 4: return searched();
    case 5: case 6: return written_through(argc - 5);
    case 7: return listed();
    case 8: case 9: return zeroed(argc - 8);
    case 10: return text_of(&value);
    default: return number_of(&value);
    }
}
