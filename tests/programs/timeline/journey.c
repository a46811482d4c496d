/* A short run with everything that a step can meet. It is linked statically. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

int total;
char inbox[8];
static jmp_buf escape;
static char *page;

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

void add(int amount) { total += amount; }

static void give_up(int depth)
{
    if (depth == 0)
        longjmp(escape, 1);
    give_up(depth - 1);
}

static void on_signal(int number) { add(number); }

static void on_fault(int number)
{
    add(number);
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

static void *helper(void *unused)
{
    for (int i = 0; i < 3; i++) {
        add(i);
        sched_yield();
    }
    return unused;
}

void finish(void) {}

void journey(void)
{
    add(fibonacci(4));
    if (!setjmp(escape))
        give_up(2);
    raise(SIGUSR1);
    page[0] = 1;
    pthread_t thread;
    pthread_create(&thread, NULL, helper, NULL);
    for (int i = 0; i < 3; i++) {
        add(i);
        sched_yield();
    }
    pthread_join(thread, NULL);
    add(read(0, inbox, sizeof inbox));
    finish();
}

int main(void)
{
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGUSR1, on_signal);
    signal(SIGSEGV, on_fault);
    journey();
    madvise(page, 4096, MADV_DONTNEED);
    return 0;
}
