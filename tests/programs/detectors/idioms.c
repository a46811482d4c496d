/* Correct code that looks wrong to a naive checker. No rule may fire. */
#define _GNU_SOURCE
#include "cases.h"

#include <alloca.h>
#include <dirent.h>
#include <emmintrin.h>
#include <locale.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <regex.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <wchar.h>

static char *fresh(size_t size) { return hide((char *)malloc(hide(size))); }

static void decide(long value)
{
    if (hide(value) == 123456789)
        puts("unlikely");
}

CASE(strings_of_every_length)
{
    for (size_t length = 0; length < 140; length += 1 + length / 40) {
        char *text = fresh(length + 1), *copy = fresh(length + 1), *roomy = fresh(300);
        memset(text, 'a', length);
        text[length] = 0;
        strcpy(copy, text);
        strcat(strcpy(roomy, text), text);
        strncat(roomy, text, 3);
        decide(strlen(roomy) + strnlen(text, 1000) + strcmp(text, copy) + strncmp(text, copy, 999));
        decide(!strchr(roomy, 'b') + !strrchr(roomy, 'a') + !memchr(text, 0, 1000));
        decide(strcasecmp(text, copy) + memcmp(text, copy, length) + !strstr(roomy, "ab"));
        decide(strspn(roomy, "ab") + strcspn(text, "xy") + !strpbrk(text, "xy"));
        decide(*strchrnul(text, 'z') + *(char *)rawmemchr(text, 0) + !memrchr(text, 'b', length));
        decide(*stpcpy(roomy, text) + !memmem(text, length, "aab", 3) + !strcasestr(text, "AB"));
        strncpy(roomy, text, 200);
        memmove(roomy + 1, roomy, 199);
        decide(roomy[199] + snprintf(roomy, 300, "%s %.3s %d", text, copy, (int)length));
        wchar_t *wide = (wchar_t *)fresh((length + 1) * sizeof *wide);
        wmemset(wide, L'a', length)[length] = 0;
        decide(wcslen(wide) + wcscmp(wide, wide) + !wcschr(wide, L'b') + !wcsrchr(wide, L'b'));
        free(wide);
        free(strndup(text, 5));
        free(text);
        free(copy);
        free(roomy);
    }
}

struct odd {
    long fields[3];
};

CASE(rebased_pointers)
{
    struct odd *old = (struct odd *)fresh(10 * sizeof *old), *inside = hide(old + 3);
    char *bytes = hide((char *)old + 5), *fence = fresh(8);
    struct odd *moved = hide((struct odd *)realloc(hide(old), 1000 * sizeof *old));
    hide(moved + hide(inside - old))->fields[0] = 1;
    *hide(bytes + hide((char *)moved - (char *)old)) = 1;
    *hide(bytes + hide((int)((char *)moved - (char *)old))) = 1;

    long *first = (long *)fresh(80), *second = (long *)fresh(80);
    *hide(hide(first + 2) + hide(second - first)) = 1;
    char *stays = hide((char *)realloc(hide(moved), 900 * sizeof *old));
    if (stays == (char *)moved)
        hide(moved)->fields[1] = 2;
    free(stays);
    free(first);
    free(second);
    free(fence);
}

CASE(disguised_pointers)
{
    char *first = fresh(200), *second = fresh(200), local[16];
    uintptr_t tagged = hide((uintptr_t)first | 3), high = hide((uintptr_t)first | 0xabcdUL << 48);
    *(char *)hide(tagged & ~7UL) = 1;
    *(char *)hide(hide(high << 16) >> 16) = 1;
    *(char *)hide(((uintptr_t)first + 63) & ~63UL) = 1;
    uintptr_t link = hide((uintptr_t)first ^ (uintptr_t)second);
    *(char *)hide(link ^ (uintptr_t)first) = 1;
    *(char *)hide(hide((uintptr_t)first + (uintptr_t)second) - (uintptr_t)first) = 1;
    hide(first - 1)[hide(1)] = 1;
    hide(&local[0])[hide(first + 5 - (char *)hide(hide((uintptr_t)first >> 1) * 2))] = 1;
    *hide(hide(first) + hide(local - first)) = 1;
    char *parts;
    for (size_t i = 0; i < sizeof parts; i++)
        ((volatile char *)&parts)[i] = ((volatile char *)&second)[i];
    free(hide(parts));
    free((void *)hide(tagged - 3));
}

CASE(usable_size)
{
    char *text = fresh(5);
    memset(text, 1, malloc_usable_size(text));
    free(hide(text));
    free(hide(realloc(NULL, 0)));
    free(hide(reallocarray(fresh(0), 3, 5)));
    decide(!malloc(hide(~0UL / 2)));
    malloc_trim(0);
}

CASE(large_blocks)
{
    char **table = (char **)fresh(1 << 20);
    table[9] = fresh(3);
    table = hide((char **)realloc(table, 1 << 26));
    table[9][2] = 1;
    free(table[9]);
    free(table);
    char *zeros = hide((char *)calloc(1, 1 << 20));
    decide(zeros[77777]);
    free(zeros);
}

struct mixed {
    char tag;
    unsigned low : 3, middle : 9, high : 1;
    double value;
    short last;
};

__attribute__((noinline)) static struct mixed make_mixed(void)
{
    struct mixed made;
    made.tag = hide(1);
    made.middle = hide(5);
    made.value = 2;
    return made;
}

CASE(padding_and_bits)
{
    struct mixed *all = (struct mixed *)fresh(4 * sizeof *all);
    all[0] = make_mixed();
    memcpy(all + 1, all, hide(sizeof *all));
    hide(all)[1].middle++;
    hide(all)[1].high = 1;
    decide(hide(all)[1].middle + all[1].tag + all[1].high + (all[1].value > 1));
    if (hide(all)[1].middle > 100 || hide(all)[1].tag != 1)
        puts("unlikely");
    free(all);
}

CASE(vector_scan)
{
    char *text = fresh(5);
    strcpy(text, hide((const char *)"abcd"));
    __m128i bytes = _mm_load_si128((const __m128i *)text);
    decide(__builtin_ctz(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128()))));
    free(text);
}

static jmp_buf way_out;

__attribute__((noinline)) static void descend(int depth)
{
    char *scratch = alloca(hide(40 + depth)), sized[hide(depth + 1)];
    memset(hide(scratch), 1, 40);
    memset(hide(&sized[0]), 1, depth + 1);
    if (!depth)
        longjmp(way_out, 1);
    descend(depth - 1);
    done();
}

CASE(long_jumps)
{
    if (!setjmp(way_out))
        descend(20);
    memset(hide((char *)alloca(hide(4000))), 0, hide(4000));
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static ucontext_t caller, callee;

static void generate(void)
{
    for (;;) {
        free(fresh(9));
        swapcontext(&callee, &caller);
    }
}

CASE(coroutines)
{
    for (size_t size = 1 << 16; size <= 1 << 20; size <<= 4) {
        char *stack = fresh(size);
        getcontext(&callee);
        callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
        makecontext(&callee, generate, 0);
        for (int i = 0; i < 3; i++)
            swapcontext(&caller, &callee);
        memset(hide(stack), 0, size); /* @reused_stack */
        free(hide(stack));
    }
}

static volatile int ticks;

static void tick(int number, siginfo_t *info, void *context)
{
    int unset[4];
    sink = *hide(&unset[0]);
    decide(info->si_signo + ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]);
    ticks += number == SIGALRM;
}

CASE(signals)
{
    stack_t stack = {.ss_sp = fresh(1 << 16), .ss_size = 1 << 16};
    sigaltstack(&stack, NULL);
    for (int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
        sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = tick, .sa_flags = SA_SIGINFO | flags},
                  NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
        for (ticks = 0; ticks < 5;) {
            char *text = fresh(33);
            decide(strlen(strcpy(text, hide((const char *)"text"))));
            free(text);
        }
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    }
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(stack.ss_sp);
}

static __thread char *own;
static char *exchanged;

static void *work(void *argument)
{
    for (int i = 0; i < 300; i++) {
        own = realloc(own, 10 + i);
        own[9 + i] = 1;
        free(__atomic_exchange_n(&exchanged, fresh(20 + i), __ATOMIC_SEQ_CST));
        if (i % 50 == 0)
            sched_yield();
    }
    free(own);
    if (argument)
        pthread_exit(fresh(4));
    return fresh(4);
}

static void *wait_for_ever(void *block)
{
    for (;;) {
        pause();
        *(volatile char *)block = 1;
    }
}

CASE(threads)
{
    pthread_t threads[3];
    for (int round = 0; round < 2; round++) {
        for (long i = 0; i < 3; i++)
            pthread_create(&threads[i], NULL, work, (void *)(i & 1));
        for (int i = 0; i < 3; i++) {
            void *result;
            pthread_join(threads[i], &result);
            free(result);
        }
    }
    pthread_create(&threads[0], NULL, wait_for_ever, fresh(7));
}

static int by_value(const void *left, const void *right) { return *(int *)left - *(int *)right; }

CASE(library)
{
    struct stat status;
    struct tm parts;
    char buffer[100], *line = NULL;
    size_t size = 0;
    setlocale(LC_ALL, "C.UTF-8");
    stat("/", &status);
    time_t now = time(NULL);
    decide(status.st_mode + strftime(buffer, sizeof buffer, "%c", localtime_r(&now, &parts)));
    decide(snprintf(buffer, sizeof buffer, "%g %Lf", pow(hide(2), 0.5), 1.5L) + strtod(buffer, NULL));
    FILE *file = fopen("/proc/self/status", "r");
    while (getline(&line, &size, file) > 0)
        decide(line[0]);
    fclose(file);
    free(line);
    DIR *folder = opendir("/");
    for (struct dirent *entry; (entry = readdir(folder));)
        decide(strlen(entry->d_name));
    closedir(folder);
    regex_t pattern;
    regcomp(&pattern, "a(b|c)*d", REG_EXTENDED);
    decide(regexec(&pattern, "xabcd", 0, NULL, 0));
    regfree(&pattern);
    int numbers[500];
    for (int i = 0; i < 500; i++)
        numbers[i] = i * 37 % 101;
    qsort(numbers, 500, sizeof *numbers, by_value);
    decide(system("exit 3"));
}

CASE(kept_in_odd_places)
{
    static volatile struct __attribute__((packed)) {
        char tag;
        char *pointer;
    } packed;
    static char *volatile past_end;
    packed.pointer = fresh(10); /* @packed */
    past_end = fresh(10) + 10;  /* @past_end */
    char **page = mmap(NULL, 1 << 24, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[99999] = fresh(10);
    putenv(strdup("KEPT=1")); /* @environment */
}

int main(int argc, char **argv)
{
    RUN(strings_of_every_length);
    RUN(rebased_pointers);
    RUN(disguised_pointers);
    RUN(usable_size);
    RUN(large_blocks);
    RUN(padding_and_bits);
    RUN(vector_scan);
    RUN(long_jumps);
    RUN(coroutines);
    RUN(signals);
    RUN(threads);
    RUN(library);
    RUN(kept_in_odd_places);
    return 0;
}
