/* Bugs with locals, globals and mappings. A case's name starts with the kind of its bug. */
#define _GNU_SOURCE
#include "cases.h"

#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

#define HELPER __attribute__((noinline)) static

struct point {
    int x, y, z;
};

HELPER void fill(void *bytes, size_t size) { memset(hide(bytes), 1, hide(size)); }
HELPER const char *letters(size_t count) { return hide("abcdefghijklmnopqrstuvwxyz" + 26 - count); }

HELPER long total(const int *numbers, int count)
{
    long sum = 0;
    for (int i = 0; i < hide(count); i++)
        sum += numbers[i];
    return sum;
}

CASE(local_write)
{
    int scores[5];
    scores[hide(4 + bad)] = 7; /* @local_write */
    hide(&scores[0]);
}

CASE(local_read)
{
    short depths[12];
    fill(depths, sizeof depths);
    sink = depths[hide(11 + bad)]; /* @local_read */
}

CASE(local_far_read)
{
    long table[4];
    fill(table, sizeof table);
    sink = table[hide(bad ? 40 : 3)]; /* @local_far_read */
}

CASE(local_before_start)
{
    int levels[8];
    fill(levels, sizeof levels);
    sink = levels[hide(-bad)]; /* @local_before_start */
}

CASE(local_loop)
{
    int squares[9];
    for (int i = 0; i < hide(9 + bad); i++)
        squares[i] = i * i; /* @local_loop */
    hide(&squares[0]);
}

CASE(local_cursor)
{
    char word[10];
    fill(word, sizeof word);
    const char *cursor = word;
    for (int left = hide(10 + bad); left; left--)
        sink = *cursor++; /* @local_cursor */
}

CASE(local_in_callee)
{
    int weights[6];
    fill(weights, sizeof weights);
    sink = total(weights, 6 + bad); /* @local_in_callee */
}

CASE(local_strcpy)
{
    char name[9];
    strcpy(name, letters(8 + bad)); /* @local_strcpy */
    hide(&name[0]);
}

CASE(local_strcat)
{
    char path[13] = "/tmp/";
    strcat(hide(&path[0]), letters(7 + bad)); /* @local_strcat */
    done();
}

CASE(local_sprintf)
{
    char label[6];
    sprintf(label, hide(&"id%d"[0]), bad ? 1234 : 123); /* @local_sprintf */
    hide(&label[0]);
}

CASE(local_memcpy_source)
{
    char small[20], large[40];
    fill(small, sizeof small);
    memcpy(large, small, hide(20 + 4 * bad)); /* @local_memcpy_source */
    hide(&large[0]);
}

CASE(local_memset)
{
    long spared = 0; /* takes the blow in place of the frame pointer */
    struct point corner;
    fill(&corner, sizeof corner + bad); /* @local_memset */
    sink = spared;
}

CASE(local_unterminated)
{
    char code[4];
    memcpy(code, letters(4 - !bad), hide(4));
    sink = strnlen(code, hide(5)); /* @local_unterminated */
}

CASE(local_system_call)
{
    char packet[22];
    int file = open("/dev/zero", O_RDONLY);
    sink = read(file, packet, hide(22 + bad)); /* @local_system_call */
    close(file);
}

CASE(local_struct_array)
{
    struct point path[3];
    fill(path, sizeof path);
    sink = path[hide(2 + bad)].y; /* @local_struct_array */
}

CASE(local_matrix)
{
    int grid[3][5];
    fill(grid, sizeof grid);
    sink = grid[hide(2 + bad)][hide(1)]; /* @local_matrix */
}

CASE(local_last_member)
{
    struct {
        int length;
        char text[8];
    } message;
    fill(&message, sizeof message);
    sink = message.text[hide(7 + bad)]; /* @local_last_member */
}

CASE(local_wide_cast)
{
    int narrow = 1;
    sink = bad ? *(long *)hide(&narrow) >> 32 : *hide(&narrow); /* @local_wide_cast */
}

CASE(local_wide_string)
{
    wchar_t title[5];
    wmemset(title, L'x', hide(5 + bad)); /* @local_wide_string */
    hide(&title[0]);
}

CASE(local_variable_length)
{
    int count = hide(5), values[count];
    fill(values, sizeof values);
    sink = values[hide(4 + bad)]; /* @local_variable_length */
}

CASE(local_inner_member)
{
    struct {
        char text[8];
        int length;
    } message;
    fill(&message, sizeof message);
    sink = message.text[hide(7 + bad)]; /* @local_inner_member */
}

HELPER void *sum_seven(void *numbers)
{
    return (void *)hide(total(numbers, 7)); /* @local_in_thread */
}

CASE(local_in_thread)
{
    int six[6], seven[7];
    fill(six, sizeof six);
    fill(seven, sizeof seven);
    pthread_t thread;
    pthread_create(&thread, NULL, sum_seven, bad ? six : seven);
    pthread_join(thread, NULL);
}

int counters[7];
static char banner[11];
static const short primes[5] = {2, 3, 5, 7, 11};
struct point origin;
struct point corners[3];
static int history[5];
static int *volatile newest = history;
static __thread int per_thread[3];

CASE(global_write)
{
    counters[hide(6 + bad)] = 0; /* @global_write */
}

CASE(global_read)
{
    sink = counters[hide(6 + bad)]; /* @global_read */
}

CASE(global_far_read)
{
    sink = counters[hide(bad ? 30 : 0)]; /* @global_far_read */
}

CASE(global_before_start)
{
    sink = counters[hide(-bad)]; /* @global_before_start */
}

CASE(global_constant)
{
    sink = primes[hide(4 + bad)]; /* @global_constant */
}

CASE(global_function_static)
{
    static volatile long seen[3];
    sink = seen[hide(2 + bad)]; /* @global_function_static */
}

CASE(global_strcpy)
{
    strcpy(banner, letters(10 + bad)); /* @global_strcpy */
    hide(&banner[0]);
}

CASE(global_memcpy_source)
{
    char copy[32];
    memcpy(copy, &origin, hide(sizeof origin + 4 * bad)); /* @global_memcpy_source */
    hide(&copy[0]);
}

CASE(global_in_callee)
{
    sink = total(counters, 7 + bad); /* @global_in_callee */
}

CASE(global_struct_array)
{
    sink = corners[hide(2 + bad)].x; /* @global_struct_array */
}

CASE(global_stored_pointer)
{
    sink = newest[hide(4 + bad)]; /* @global_stored_pointer */
}

CASE(global_system_call)
{
    int file = open("/dev/null", O_WRONLY);
    sink = write(file, banner, hide(sizeof banner + bad)); /* @global_system_call */
    close(file);
}

CASE(global_literal)
{
    sink = letters(3)[hide(3 + bad)]; /* @global_literal */
}

CASE(global_thread_local)
{
    sink = hide(&per_thread[0])[hide(2 + bad)]; /* @global_thread_local */
}

HELPER int *answer(int *lasting)
{
    int fleeting = 42;
    return lasting ? lasting : hide(&fleeting);
}

HELPER char *formatted(char *lasting)
{
    char text[32];
    return strcpy(lasting ? lasting : hide(&text[0]), letters(5));
}

static struct point *volatile current;

HELPER void select_point(struct point *lasting)
{
    struct point chosen = {1, 2, 3};
    current = lasting ? lasting : &chosen;
}

HELPER void address_of_parameter(long parameter, long **result) { *result = hide(&parameter); }

CASE(dangling_read)
{
    int kept = 42;
    sink = *answer(bad ? NULL : &kept); /* @dangling_read */
}

CASE(dangling_write)
{
    int kept;
    *answer(bad ? NULL : &kept) = 1; /* @dangling_write */
    done();
}

CASE(dangling_string)
{
    char kept[32];
    sink = strlen(formatted(bad ? NULL : kept)); /* @dangling_string */
}

CASE(dangling_in_global)
{
    struct point kept = {1, 2, 3};
    select_point(bad ? NULL : &kept);
    sink = current->y; /* @dangling_in_global */
}

CASE(dangling_after_reuse)
{
    int kept = 42, *stale = answer(bad ? NULL : &kept);
    char other[32];
    formatted(other);
    sink = total(stale, 1); /* @dangling_after_reuse */
}

CASE(dangling_parameter)
{
    long kept = 3, *stale = &kept;
    if (bad)
        address_of_parameter(3, &stale);
    sink = *stale; /* @dangling_parameter */
}

CASE(dangling_after_block)
{
    int outer = 1, *chosen = &outer;
    if (bad) {
        int inner = 2;
        chosen = hide(&inner);
    }
    sink = *chosen; /* @dangling_after_block */
}

CASE(dangling_after_loop)
{
    char kept[16] = "kept", *last = kept;
    for (int i = 0; i < hide(3); i++) {
        char line[16];
        strcpy(hide(&line[0]), letters(i));
        last = bad ? line : last;
    }
    sink = strlen(hide(last)); /* @dangling_after_loop */
}

HELPER void *own_local(void *lasting) { return answer(lasting); }

CASE(dangling_from_thread)
{
    int kept = 42;
    void *result;
    pthread_t thread;
    pthread_create(&thread, NULL, own_local, bad ? NULL : &kept);
    pthread_join(thread, &result);
    sink = *(int *)result; /* @dangling_from_thread */
}

HELPER char *pages(int count, int protection)
{
    return mmap(NULL, 4096 * count, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

CASE(dies_unmapped)
{
    char *page = pages(1, PROT_READ);
    if (bad)
        munmap(page, 4096); /* @unmapping */
    sink = page[16];        /* @dies_unmapped */
}

CASE(dies_read_only)
{
    char *page = pages(1, bad ? PROT_READ : PROT_READ | PROT_WRITE);
    page[0] = 1; /* @dies_read_only */
}

CASE(dies_writing_literal)
{
    char copy[] = "abc", *text = bad ? (char *)letters(3) : copy;
    *hide(text) = 'x'; /* @dies_writing_literal */
    done();
}

CASE(dies_past_mapping)
{
    char *page = pages(2, PROT_READ | PROT_WRITE);
    mprotect(page + 4096, 4096, PROT_NONE);
    fill(page, 4096 + 64 * bad); /* @dies_past_mapping */
    done();
}

CASE(dies_past_file)
{
    int file = memfd_create("short", 0);
    sink = ftruncate(file, bad ? 4096 : 8192);
    const char *contents = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE, file, 0);
    sink = contents[5000]; /* @dies_past_file */
}

CASE(dies_wild_pointer)
{
    int value = 1;
    sink = *hide(bad ? (int *)0x4141414141414141 : &value); /* @dies_wild_pointer */
}

CASE(dies_truncated_pointer)
{
    int value = 1;
    uintptr_t address = (uintptr_t)hide(&value);
    sink = *(int *)(bad ? (uint32_t)address | 1U << 31 : address); /* @dies_truncated_pointer */
}

CASE(dies_wild_call)
{
    pid_t (*action)(void) = bad ? (pid_t(*)(void))0x7654321000 : getpid;
    sink = hide(action)(); /* @dies_wild_call */
}

CASE(dies_misaligned)
{
    typedef int Four __attribute__((vector_size(16)));
    static Four vectors[2];
    *(volatile Four *)hide((char *)vectors + 4 * bad) = (Four){1, 2, 3, 4}; /* @dies_misaligned */
}

HELPER long descend(long depth)
{
    return depth ? hide(descend(depth - 1)) + 1 : 0;
}

CASE(dies_recursing)
{
    sink = descend(bad ? -1 : 100); /* @dies_recursing */
}

int main(int argc, char **argv)
{
    RUN(local_write);
    RUN(local_read);
    RUN(local_far_read);
    RUN(local_before_start);
    RUN(local_loop);
    RUN(local_cursor);
    RUN(local_in_callee);
    RUN(local_strcpy);
    RUN(local_strcat);
    RUN(local_sprintf);
    RUN(local_memcpy_source);
    RUN(local_memset);
    RUN(local_unterminated);
    RUN(local_system_call);
    RUN(local_struct_array);
    RUN(local_matrix);
    RUN(local_last_member);
    RUN(local_wide_cast);
    RUN(local_wide_string);
    RUN(local_variable_length);
    RUN(local_inner_member);
    RUN(local_in_thread);
    RUN(global_write);
    RUN(global_read);
    RUN(global_far_read);
    RUN(global_before_start);
    RUN(global_constant);
    RUN(global_function_static);
    RUN(global_strcpy);
    RUN(global_memcpy_source);
    RUN(global_in_callee);
    RUN(global_struct_array);
    RUN(global_stored_pointer);
    RUN(global_system_call);
    RUN(global_literal);
    RUN(global_thread_local);
    RUN(dangling_read);
    RUN(dangling_write);
    RUN(dangling_string);
    RUN(dangling_in_global);
    RUN(dangling_after_reuse);
    RUN(dangling_parameter);
    RUN(dangling_after_block);
    RUN(dangling_after_loop);
    RUN(dangling_from_thread);
    RUN_FATAL(dies_unmapped);
    RUN_FATAL(dies_read_only);
    RUN_FATAL(dies_writing_literal);
    RUN_FATAL(dies_past_mapping);
    RUN_FATAL(dies_past_file);
    RUN_FATAL(dies_wild_pointer);
    RUN_FATAL(dies_truncated_pointer);
    RUN_FATAL(dies_wild_call);
    RUN_FATAL(dies_misaligned);
    RUN_FATAL(dies_recursing);
    return 0;
}
