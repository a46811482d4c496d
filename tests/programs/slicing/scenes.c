/* Each scene leaves a value in the global that has its name. A mark says in which slices of that
   value its line must be: `value` in all, `address` from the data slice up, `control` only in the
   full one, `some` in the full one at least, and `out` in none. */
#define _GNU_SOURCE
#include <immintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SCENE __attribute__((noipa)) static void
#define OPAQUE __attribute__((noipa)) static

volatile int one = 1, two = 2, three = 3;
volatile long bytes, fields, pointers, vectors, shuffles, repeats, library, compared, kernel, handled,
    resumed, raced, started, dispatched, called, saved, selected, jumped, reals, allocated, grown,
    remapped, zeroed, swapped, recursed, sorted, bound, tail, flags;

volatile union {
    unsigned whole;
    unsigned short half[2];
    unsigned char part[4];
} word;

SCENE scene_bytes(void)
{
    word.whole = one;      /* @bytes_value_whole */
    word.part[1] = two;    /* @bytes_out_overwritten */
    word.part[1] = three;  /* @bytes_value_part */
    word.part[2] = two;    /* @bytes_out_neighbour */
    bytes = word.half[0];  /* @bytes_value_use */
}

struct record {
    int first, second;
    long rest[5];
} original, duplicate;

OPAQUE void copy_record(struct record *to, const struct record *from)
{
    *to = *from; /* @fields_value_copy */
}

SCENE scene_fields(void)
{
    original.first = one;   /* @fields_out_first */
    original.second = two;  /* @fields_value_second */
    original.rest[0] = two; /* @fields_out_rest */
    copy_record(&duplicate, &original);
    fields = duplicate.second;
}

int cells[4];
int *volatile cursor;

SCENE scene_pointers(void)
{
    cursor = &cells[two];      /* @pointers_address_cursor */
    *cursor = one;             /* @pointers_value_store */
    cursor[-1] = three;        /* @pointers_out_other */
    cursor = &cells[three];    /* @pointers_out_moved */
    pointers = *(volatile int *)&cells[2];
}

int left[4], right[4], sums[4];

OPAQUE void add_lanes(void)
{
    __m128i sum = _mm_add_epi32(_mm_loadu_si128((__m128i *)left), _mm_loadu_si128((__m128i *)right));
    _mm_storeu_si128((__m128i *)sums, sum);
}

OPAQUE void reverse_lanes(void)
{
    _mm_storeu_si128((__m128i *)sums, _mm_shuffle_epi32(_mm_loadu_si128((__m128i *)left), 0x1b));
}

SCENE scene_vectors(void)
{
    *(volatile int *)&left[1] = one;    /* @vectors_out_left */
    *(volatile int *)&left[2] = two;    /* @vectors_value_left */
    *(volatile int *)&right[2] = three; /* @vectors_value_right */
    *(volatile int *)&right[3] = one;   /* @vectors_out_right */
    add_lanes();
    vectors = sums[2];
    *(volatile int *)&left[0] = one; /* @shuffles_out_same_lane */
    *(volatile int *)&left[3] = two; /* @shuffles_value_far_lane */
    reverse_lanes();
    shuffles = sums[0];
}

char source[4096], target[4096];

SCENE scene_repeats(void)
{
    *(volatile char *)&source[40] = one; /* @repeats_value_byte */
    *(volatile char *)&source[41] = two; /* @repeats_out_byte */
    char *from = source, *to = target;
    long count = 64;
    __asm__ volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(count) : : "memory"); /* @repeats_value_rep */
    repeats = *(volatile char *)&target[40];
}

volatile size_t length;

SCENE scene_library(void)
{
    *(volatile char *)&source[1000] = one; /* @library_value_byte */
    *(volatile char *)&source[1001] = two; /* @library_out_byte */
    length = 3000 + one;                   /* @library_address_length */
    memcpy(target, source, length);        /* @library_value_call */
    printf("%d\n", two);                   /* @library_out_printf */
    library = *(volatile char *)&target[1000];
}

_Alignas(256) char text[256];

SCENE scene_compared(void)
{
    snprintf(text, sizeof text, "%d", 40 + two); /* @compared_some_format */
    printf("%d\n", three);                       /* @compared_out_printf */
    compared = atoi(text);                       /* @compared_value_parse */
}

SCENE scene_kernel(void)
{
    int ends[2];
    static volatile int got;
    if (pipe(ends) || write(ends[1], "abcd", 4) != 4)
        return;
    got = one;                                     /* @kernel_out_before */
    ssize_t count = read(ends[0], (void *)&got, 4); /* @kernel_value_read */
    length = count;
    kernel = got;
}

volatile int posted;

static void handler(int number)
{
    posted = number + two; /* @handled_value_handler */
    __asm__ volatile("xorl %%r8d, %%r8d" : : : "r8"); /* @resumed_out_handler */
}

SCENE scene_signals(void)
{
    signal(SIGUSR1, handler);
    posted = one;   /* @handled_out_before */
    raise(SIGUSR1); /* @handled_control_raise */
    handled = posted;

    long self = getpid(), call = 62;
    register long kept __asm__("r8") = three; /* @resumed_value_register */
    __asm__ volatile("syscall" : "+a"(call), "+r"(kept) : "D"(self), "S"(SIGUSR1) : "rcx", "r11", "memory");
    resumed = kept;
}

/* One thread changes x within what the other takes to be an atomic region. */
volatile int x, y, turn;

static void *intruder(void *argument)
{
    started = (long)argument; /* @started_value_parameter */
    while (turn != 1)
        sched_yield();
    y = three;   /* @raced_out_unrelated */
    x = two + 5; /* @raced_value_intrusion */
    turn = 2;
    return NULL;
}

SCENE scene_threads(void)
{
    pthread_t other;
    length = two;                                            /* @started_value_argument */
    pthread_create(&other, NULL, intruder, (void *)length); /* @started_value_create */
    x = one;                                                 /* @raced_out_own */
    volatile int k = three;                                  /* @raced_value_k */
    turn = 1;
    while (turn != 2)
        sched_yield();
    k = k + x; /* @raced_value_sum */
    raced = k;
    pthread_join(other, NULL);
}

volatile int choice;

SCENE scene_switch(void)
{
    choice = two; /* @dispatched_control_choice */
    switch (choice) { /* @dispatched_control_switch */
    case 0: y = 5; break;
    case 1: x = 6; /* fall through */
    case 2: dispatched = three; break; /* @dispatched_value_case */
    case 3: turn = 9; break;
    case 4: posted = 4; break;
    case 5: length = 4; break;
    }
    zeroed = one; /* @zeroed_value_after_switch */
}

OPAQUE void set_called(void)
{
    called = one; /* @called_value_body */
}

void (*volatile callback)(void);

SCENE scene_indirect(void)
{
    callback = set_called; /* @called_control_pointer */
    callback();            /* @called_control_call */
    y = 1;                 /* @called_out_after */
}

OPAQUE void clobber(void)
{ /* @saved_out_save */
    __asm__ volatile("xorl %%ebx, %%ebx" : : : "rbx");
} /* @saved_out_restore */

SCENE scene_saved(void)
{
    register long e __asm__("rbx") = two + two; /* @saved_value_e */
    __asm__ volatile("" : "+r"(e));
    choice = one; /* @saved_out_choice */
    if (choice)   /* @saved_out_if */
        clobber(); /* @saved_out_call */
    __asm__ volatile("" : "+r"(e));
    saved = e;
}

SCENE scene_selected(void)
{
    x = one;      /* @selected_out_other */
    y = two;      /* @selected_value_chosen */
    choice = one; /* @selected_control_choice */
    long result = x;
    __asm__("test %1, %1; cmovnz %2, %0" : "+r"(result) : "r"(choice), "r"((long)y) : "cc");
    selected = result;
}

jmp_buf escape;

OPAQUE void give_up(void)
{
    if (choice == 3)        /* @jumped_control_if */
        longjmp(escape, 1); /* @jumped_control_longjmp */
}

SCENE scene_longjmp(void)
{
    choice = three; /* @jumped_control_choice */
    if (setjmp(escape))
        jumped = two; /* @jumped_value_landing */
    else
        give_up();
}

volatile long double wide, wider;
volatile double real, other_real;

SCENE scene_reals(void)
{
    real = two;        /* @reals_value_double */
    other_real = one;  /* @reals_out_double */
    wide = real * 1.5; /* @reals_value_wide */
    wider = three;     /* @reals_value_wider */
    reals = wide / wider + wide;
}

int *volatile block;

SCENE scene_heap(void)
{
    block = malloc(64); /* @allocated_out_earlier */
    free(block);        /* @allocated_out_free */
    block = malloc(64); /* @allocated_address_malloc */
    block[3] = one;     /* @allocated_value_store */
    allocated = block[3];

    block[5] = two;                /* @grown_value_store */
    block[6] = one;                /* @grown_out_store */
    cursor = malloc(64);
    block = realloc(block, 50000); /* @grown_value_realloc */
    grown = block[5];

    block = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cursor = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    block[7] = three; /* @remapped_value_store */
    block = mremap(block, 4096, 1 << 20, MREMAP_MAYMOVE | MREMAP_FIXED, cursor);
    remapped = block[7];
}

int lock;

SCENE scene_atomics(void)
{
    int expected = one;
    __atomic_store_n(&lock, one, __ATOMIC_SEQ_CST);
    __atomic_compare_exchange_n(&lock, &expected, two, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); /* @swapped_value_success */
    y = three; /* @swapped_out_failure */
    __sync_bool_compare_and_swap(&lock, 77, y);
    swapped = *(volatile int *)&lock;
}

OPAQUE void descend(int depth)
{
    if (depth > 0) /* @recursed_out_if */
        descend(depth - 1);
    recursed = two; /* @recursed_value_outermost */
}

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b; /* @sorted_some_compare */
}

SCENE scene_sorted(void)
{
    static volatile int items[2];
    items[0] = three; /* @sorted_address_loser */
    items[1] = one;   /* @sorted_value_winner */
    qsort((void *)items, 2, sizeof(int), by_value); /* @sorted_value_call */
    sorted = items[0];
}

/* The first call of a function goes through the loader, which saves the vector registers. */
SCENE scene_binding(void)
{
    int exponent;
    real = three;                                         /* @bound_value_argument */
    other_real = __builtin_frexp(real, &exponent);        /* @bound_value_call */
    bound = exponent;
}

OPAQUE long measure(void)
{
    return strtol(text, NULL, 10); /* @tail_value_call */
}

SCENE scene_flags(void)
{
    x = one;   /* @flags_value_carry */
    y = three; /* @flags_out_counter */
    long result = 0, counter = y;
    __asm__("cmp $2, %2; dec %1; adc $0, %0" : "+r"(result), "+r"(counter) : "r"((long)x) : "cc");
    flags = result;
}

int main(void)
{
    scene_bytes();
    scene_fields();
    scene_pointers();
    scene_vectors();
    scene_repeats();
    scene_library();
    scene_compared();
    scene_kernel();
    scene_signals();
    scene_threads();
    scene_switch();
    scene_indirect();
    scene_saved();
    scene_selected();
    scene_longjmp();
    scene_reals();
    scene_heap();
    scene_atomics();
    descend(three);
    scene_sorted();
    scene_binding();
    tail = measure();
    scene_flags();
    return 0;
}
