#define _GNU_SOURCE
#include "cases.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

static char *fresh(size_t size) { return hide((char *)malloc(hide(size))); }

CASE(write_past_end)
{
    int *numbers = (int *)fresh(9 * sizeof(int));
    numbers[hide(8 + bad)] = 1; /* @write_past_end */
    free(hide(numbers));
}

CASE(read_before_start)
{
    char *text = hide((char *)calloc(8, 1));
    sink = text[hide(-bad)]; /* @read_before_start */
    free(text);
}

CASE(into_neighbour)
{
    char *first = fresh(4000), *second = fresh(4000);
    char digits[24];
    snprintf(digits, sizeof digits, "%td", second - first); /* as if it came from input */
    long gap = atol(digits);
    (bad ? first + gap : second)[8] = 1; /* @into_neighbour */
    free(hide(first));
    free(hide(second));
}

CASE(aligned_forms)
{
    void *first;
    if (posix_memalign(&first, 64, 20))
        abort();
    char *second = hide((char *)aligned_alloc(64, 64)), *third = hide((char *)memalign(32, 5));
    int has_pvalloc = !strstr(getenv("LD_PRELOAD") ?: "", "memcheck");
    char *page = hide((char *)valloc(10));
    char *pages = hide((char *)(has_pvalloc ? pvalloc(10) : valloc(4096)));
    second[63] = third[4] = page[9] = pages[4095] = 1;
    ((char *)hide(first))[hide(19 + bad)] = 1; /* @aligned_forms */
    free(hide(first));
    free(second);
    free(third);
    free(page);
    free(pages);
}

CASE(shrunk)
{
    char *text = hide((char *)realloc(fresh(100), 10));
    text[hide(9 + bad)] = 1; /* @shrunk */
    free(hide(text));
}

CASE(string_copy)
{
    char *copy = fresh(6 - bad);
    strcpy(copy, hide((const char *)"hello")); /* @string_copy */
    free(hide(copy));
}

CASE(unterminated)
{
    char *text = fresh(5);
    memset(text, 'a', hide(5));
    text[4] = bad ? 'a' : 0;
    sink = strlen(hide(text)); /* @unterminated */
    free(text);
}

CASE(long_memcpy)
{
    static char source[100];
    char *target = fresh(37);
    memcpy(target, hide(&source[0]), hide(37 + bad)); /* @long_memcpy */
    free(hide(target));
}

CASE(long_read)
{
    char *buffer = fresh(10);
    int zeros = open("/dev/zero", O_RDONLY);
    sink = read(zeros, buffer, 10 + bad); /* @long_read */
    close(zeros);
    free(buffer);
}

CASE(after_free)
{
    long *cell = (long *)fresh(64);
    cell[4] = 1;
    if (bad)
        free(hide(cell));
    sink = hide(cell)[4]; /* @after_free */
    if (!bad)
        free(cell);
}

CASE(after_reuse)
{
    char *stale = fresh(48);
    free(hide(stale));
    char *current = fresh(48);
    *hide(bad ? stale : current) = 1; /* @after_reuse */
    free(hide(current));
}

CASE(after_much_reuse)
{
    char *stale = fresh(48);
    free(hide(stale));
    for (int i = 0; i < 70000; i++)
        free(fresh(48));
    char *current = fresh(48);
    *hide(bad ? stale : current) = 1; /* @after_much_reuse */
    free(hide(current));
}

CASE(after_realloc)
{
    char *before = fresh(32), *fence = fresh(32);
    char *after = hide((char *)realloc(hide(before), 5000));
    hide(bad ? before : after)[20] = 1; /* @after_realloc */
    free(hide(after));
    free(fence);
}

CASE(freed_twice)
{
    char *first = fresh(16), *second = bad ? first : fresh(16);
    free(hide(first));
    free(hide(second)); /* @freed_twice */
    done();
}

CASE(freed_inside)
{
    free(fresh(64) + hide(16 * bad)); /* @freed_inside */
    done();
}

CASE(freed_static)
{
    static _Alignas(16) char kept[64];
    free(hide(bad ? kept + 16 : NULL)); /* @freed_static */
    done();
}

struct pair {
    char tag;
    long value;
};

CASE(null_member)
{
    struct pair one = {1, 2};
    sink = hide(bad ? NULL : &one)->value; /* @null_member */
}

CASE(null_string)
{
    sink = strlen(hide(bad ? NULL : "text")); /* @null_string */
}

static void nothing(void) {}

CASE(null_function)
{
    hide(bad ? NULL : nothing)(); /* @null_function */
    done();
}

static sigjmp_buf recovery;
static void recover(int number) { siglongjmp(recovery, number); }

CASE(null_handled)
{
    static int valid;
    signal(SIGSEGV, recover);
    if (!sigsetjmp(recovery, 1))
        *hide(bad ? NULL : &valid) = 1; /* @null_handled */
    signal(SIGSEGV, SIG_DFL);
}

CASE(unset_heap)
{
    int *numbers = (int *)fresh(8);
    numbers[bad] = 1;
    if (hide(numbers)[0] == 7) /* @unset_heap */
        puts("seven");
    free(numbers);
}

__attribute__((noinline)) static void fill(int *out, int skip)
{
    if (!skip)
        *out = 1;
}

CASE(unset_local)
{
    int earlier[8] = {0}, count;
    sink = *hide(&earlier[0]);
    fill(hide(&count), bad);
    if (count > 5) /* @unset_local */
        puts("many");
}

CASE(unset_index)
{
    static char table[256];
    unsigned char *index = (unsigned char *)fresh(2);
    index[bad] = 1;
    sink = hide(&table[0])[*hide(index)]; /* @unset_index */
    free(index);
}

CASE(unset_bit)
{
    struct flags {
        unsigned set : 3, unset : 4;
    } *flags = (struct flags *)fresh(sizeof *flags);
    flags->set = 2;
    if (bad ? hide(flags)->unset == 3 : hide(flags)->set == 3) /* @unset_bit */
        puts("three");
    free(flags);
}

CASE(unset_padding)
{
    struct pair *first = (struct pair *)fresh(sizeof *first), copy;
    first->tag = 1;
    first->value = 2;
    copy = *hide(first);
    if (((char *)hide(&copy))[bad] == 9) /* @unset_padding */
        puts("nine");
    free(first);
}

CASE(unset_double)
{
    double *numbers = (double *)fresh(16);
    numbers[bad] = 1;
    if (*hide(numbers) * 2 > 1e300) /* @unset_double */
        puts("large");
    free(numbers);
}

CASE(unset_written)
{
    char *buffer = fresh(8);
    int zeros = open("/dev/zero", O_RDWR);
    sink = read(zeros, buffer, 8 - bad);
    sink = write(zeros, buffer, 8); /* @unset_written */
    close(zeros);
    free(buffer);
}

CASE(unset_growth)
{
    char *text = hide((char *)realloc(hide(calloc(10, 1)), 400000));
    if (text[bad ? 300000 : 9] == 9) /* @unset_growth */
        puts("nine");
    free(text);
}

CASE(smash_by_loop)
{
    char buffer[16], *cursor = hide(&buffer[0]);
    static int left;
    for (left = bad ? 8 : 2; left; left--)
        *(volatile long *)(cursor + 8 * (left - 1)) = (long)cursor; /* @smash_by_loop */
}

CASE(smash_by_string)
{
    static char name[100];
    char buffer[16];
    memset(name, 'a', bad ? 99 : 15);
    strcpy(buffer, hide(&name[0])); /* @smash_by_string */
    sink = *hide(&buffer[0]);
}

struct node {
    struct node *next;
};

CASE(lost_list)
{
    static struct node *volatile list;
    for (int i = 0; i < 3; i++) {
        struct node *node = malloc(hide(sizeof *node)); /* @lost_list */
        node->next = list;
        list = node;
    }
    if (bad)
        list = NULL;
}

CASE(lost_cycle)
{
    static char *volatile inside;
    struct node *node = malloc(hide(40)); /* @lost_cycle */
    hide(node)->next = node;
    inside = bad ? NULL : (char *)node + 16;
}

static void *overflow_in_thread(void *argument)
{
    char *text = fresh(12);
    text[hide(11 + (argument != NULL))] = 1; /* @in_thread */
    free(hide(text));
    return NULL;
}

CASE(in_thread)
{
    pthread_t thread;
    pthread_create(&thread, NULL, overflow_in_thread, bad ? &thread : NULL);
    pthread_join(thread, NULL);
}

static char *volatile shared;
static void overflow_in_handler(int number)
{
    shared[11 + (number == SIGUSR2)] = 1; /* @in_handler */
}

CASE(in_handler)
{
    shared = fresh(12);
    signal(SIGUSR1, overflow_in_handler);
    signal(SIGUSR2, overflow_in_handler);
    raise(bad ? SIGUSR2 : SIGUSR1);
    free(shared);
}

int main(int argc, char **argv)
{
    RUN(write_past_end);
    RUN(read_before_start);
    RUN(into_neighbour);
    RUN(aligned_forms);
    RUN(shrunk);
    RUN(string_copy);
    RUN(unterminated);
    RUN(long_memcpy);
    RUN(long_read);
    RUN(after_free);
    RUN(after_reuse);
    RUN(after_much_reuse);
    RUN(after_realloc);
    RUN_FATAL(freed_twice);
    RUN_FATAL(freed_inside);
    RUN_FATAL(freed_static);
    RUN_FATAL(null_member);
    RUN_FATAL(null_string);
    RUN_FATAL(null_function);
    RUN(null_handled);
    RUN(unset_heap);
    RUN(unset_local);
    RUN(unset_index);
    RUN(unset_bit);
    RUN(unset_padding);
    RUN(unset_double);
    RUN(unset_written);
    RUN(unset_growth);
    RUN_FATAL(smash_by_loop);
    RUN_FATAL(smash_by_string);
    RUN(lost_list);
    RUN(lost_cycle);
    RUN(in_thread);
    RUN(in_handler);
    return 0;
}
