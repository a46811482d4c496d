/* Bugs on stacks that the program allocates itself, each after its fiber has been resumed. */
#include "cases.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define HELPER __attribute__((noinline)) static

enum { STACK_SIZE = 1 << 16 };

static ucontext_t scheduler, fiber;

HELPER void yield(void)
{
    swapcontext(&fiber, &scheduler);
    done();
}

HELPER void run_on(char *stack, void (*work)(int), int bad)
{
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, (void (*)(void))work, 1, bad);
    for (int turn = 0; turn < 2; turn++)
        swapcontext(&scheduler, &fiber);
}

/* The stack is in turn a heap block, a mapping, a global and a local. */
HELPER void run(void (*work)(int), int bad)
{
    static char global[STACK_SIZE];
    static int turn;
    char local[STACK_SIZE], *block = malloc(STACK_SIZE);
    char *mapping = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *stacks[] = {block, mapping, global, local};
    run_on(stacks[turn++ % 4], work, bad);
    munmap(mapping, STACK_SIZE);
    free(block);
}

static void overflow_local(int bad)
{
    int slots[5] = {0};
    hide(&slots[0]);
    yield();
    sink = slots[hide(4 + bad)]; /* @local_on_fiber */
}

static void overflow_block(int bad)
{
    char *block = hide((char *)calloc(10, 1));
    yield();
    sink = block[hide(9 + bad)]; /* @heap_on_fiber */
    free(block);
}

HELPER int *after_yield(int *lasting)
{
    int fleeting = 1;
    yield();
    return lasting ? lasting : hide(&fleeting);
}

static void use_returned(int bad)
{
    int kept = 1;
    sink = *after_yield(bad ? NULL : &kept); /* @dangling_on_fiber */
}

HELPER void branch_on_unset(int bad)
{
    int flags[4];
    flags[hide(bad)] = 0;
    yield();
    if (*hide(&flags[0])) /* @unset_on_fiber */
        sink = getpid();
}

static void use_unset(int bad)
{
    branch_on_unset(bad);
    done();
}

HELPER void rewrite_return_address(int bad)
{
    void *volatile *slot = (void **)__builtin_frame_address(0) + 1;
    yield();
    if (bad)
        *hide(slot) = *slot; /* @smash_on_fiber */
}

static void smash(int bad)
{
    rewrite_return_address(bad);
    done();
}

static void leak(int bad)
{
    char *block = hide((char *)malloc(24)); /* @leak_on_fiber */
    yield();
    if (!bad)
        free(block);
}

CASE(local_on_fiber) { run(overflow_local, bad); }
CASE(heap_on_fiber) { run(overflow_block, bad); }
CASE(unset_on_fiber) { run(use_unset, bad); }
CASE(dangling_on_fiber) { run(use_returned, bad); }
CASE(leak_on_fiber) { run(leak, bad); }
CASE(smash_on_fiber) { run(smash, bad); }

int main(int argc, char **argv)
{
    RUN(local_on_fiber);
    RUN(heap_on_fiber);
    RUN(unset_on_fiber);
    RUN(dangling_on_fiber);
    RUN(leak_on_fiber);
    RUN(smash_on_fiber);
    return 0;
}
