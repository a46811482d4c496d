/* Real null dereferences, each behind a write or a read that is easy to overlook. Every marked line
   must be reported. The callees are typed, as they are in a large program. */
#include <backslice/mix.h>
#include <getopt.h>
#include <netdb.h>
#include <pwd.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static int n, *at_exit = &n, *at_end = &n, *at_signal = &n;

static void leaving(void) { n = *at_exit; } /* @at_exit */
__attribute__((destructor)) static void ending(void) { n = *at_end; } /* @destructor */
static void handling(int number) { n = *at_signal; } /* @handler */
static void die(void) { exit(1); }

void runs_others(void)
{
    atexit(leaving);
    signal(SIGUSR1, handling);
    at_signal = NULL;
    raise(SIGUSR1);
    at_signal = &n;
    at_exit = at_end = NULL;
    die();
}

int flag_of_an_option(int argc, char **argv)
{
    int verbose = 0, *p = NULL;
    struct option options[] = {{"verbose", no_argument, &verbose, 1}, {0}};
    getopt_long(argc, argv, "", options, NULL);
    return verbose ? *p : 0; /* @flag */
}

int scattered(void)
{
    char byte = 0, *p = NULL;
    struct iovec part = {&byte, 1};
    readv(0, &part, 1);
    return byte ? *p : 0; /* @vector */
}

struct header { int kind, size; };
struct longer { int kind, more; };
union word { unsigned all; struct { unsigned char low, high; } bytes; };

static void read_all(char *to, size_t size) MIX(typed) { read(0, to, size); }
static void set_byte(char *to) MIX(typed) { *to = 1; }
static void set_low(union word *word) MIX(typed) { word->bytes.low = 1; }
static void set_size(struct header *header) MIX(typed) { header->size = 1; }
static void set_at(uintptr_t address) MIX(typed) { *(int *)address = 1; }

int overwritten(int way)
{
    struct header read = {0}, set = {0};
    struct longer longer = {0};
    union word word = {0};
    int number = 0, count = 0, *p = NULL;
    switch (way) {
    case 0: return read_all((char *)&read, sizeof read), read.kind ? *p : 0; /* @read_as_bytes */
    case 1: return set_byte((char *)&set), set.kind ? *p : 0; /* @set_as_bytes */
    case 2: return set_low(&word), word.all ? *p : 0; /* @union */
    case 3: return set_size((struct header *)&longer), longer.more ? *p : 0; /* @cast */
    case 4: return set_at((uintptr_t)&number), number ? *p : 0; /* @integer */
    default: return printf("ab%n", &count), count ? *p : 0; /* @count */
    }
}

static int *first[1] = {&n}, *second[1] = {&n};
static void copy(void) MIX(typed) { memcpy(second, first, sizeof first); }

int copied(void)
{
    first[0] = NULL;
    copy();
    first[0] = &n;
    return *second[0]; /* @copied */
}

union either { long number; int *pointer; };
static void set_pointer(union either *to) MIX(typed) { to->pointer = &n; }
extern void hook(void) __attribute__((weak));

int unusual(int way, double zero)
{
    union either either = {0};
    const void *wide = L"a", *other = L"b";
    int *p = NULL;
    switch (way) {
    case 0: return set_pointer(&either), either.number ? *p : 0; /* @pointer_in_union */
    case 1: return hook ? 0 : *p; /* @weak */
    case 2: return wide != other ? *p : 0; /* @wide */
    case 3: return zero == 0 && 1 / zero > 0 && 1 / -zero < 0 ? *p : 0; /* @negative_zero */
    }
    char sized[*p]; /* @length */
    return sizeof sized;
}

struct pooled { int *p; };
struct filled { int *p; };
static char *from_pool(size_t size) { return calloc(size, 1); }
int pooled(void) { return *((struct pooled *)from_pool(sizeof(struct pooled)))->p; } /* @pool */

int filled(int byte)
{
    struct filled filled = {&n};
    memset(&filled, byte, sizeof filled);
    return *filled.p; /* @fill */
}

int looked_up(int is_checked)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST}, *found = NULL;
    if (is_checked)
        return getaddrinfo("host", NULL, &hints, &found) ? 0 : found->ai_family;
    getaddrinfo("host", NULL, &hints, &found);
    return found->ai_family; /* @address */
}

int user(void)
{
    struct passwd entry, *found;
    char room[1000];
    return getpwnam_r("name", &entry, room, sizeof room, &found) ? 0 : found->pw_uid; /* @user */
}

int glob(const char *pattern); /* The project's own, which takes null. */
int matches_all(void) { return glob(NULL); }

int main(int argc, char **argv)
{
    int total = 0;
    unsigned extra = argc - 2;
    for (size_t i = 0; i < argc - 1; i++)
        total += *argv[i + 1];
    if (getchar() == 'a')
        return extra > 0 ? *argv[1] : 0; /* @unsigned_count */
    for (size_t i = 0; i < argc - 2; i++)
        total += *argv[i + 1]; /* @unsigned_limit */
    return total;
}
