/* Behaves, unless `way` is set to something else. */
#include "../replay/report.h"
#include <pthread.h>
#include <setjmp.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <time.h>

char way[16];
volatile long *target;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int ticks;
static long total;
static sigjmp_buf escape;

void decide(void) {}

static void *add_up(void *unused)
{
    for (int i = 0; i < 100000; i++) {
        pthread_mutex_lock(&lock);
        total++;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void run_threads(int count)
{
    pthread_t threads[8];
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, add_up, NULL) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    say("total %ld", total);
}

static void tick(int number, siginfo_t *info, void *context) { ticks++; }

static void recover(int number, siginfo_t *info, void *context)
{
    say("signal %d at %p", number, info->si_addr);
    siglongjmp(escape, 1);
}

static void wait_a_while(void)
{
    struct itimerval often = {{0, 1000}, {0, 1000}}, never = {{0, 0}, {0, 0}};
    time_t before = time(NULL);
    sleep(3600);
    say("slept %ld minutes", (time(NULL) - before + 30) / 60);
    handle(SIGALRM, tick, 0);
    setitimer(ITIMER_REAL, &often, NULL);
    while (ticks < 3) {
    }
    setitimer(ITIMER_REAL, &never, NULL);
    alarm(100);
    say("paused %d", pause());
}

static int is(const char *name) { return strcmp(way, name) == 0; }

int main(void)
{
    say("start");
    decide();
    while (is("loop")) {
    }
    while (is("chatter"))
        getppid();
    for (char *page = map_pages(256, PROT_READ); is("flood");)
        CHECK(write(1, page, 256 * PAGE) > 0);
    while (is("memory"))
        CHECK(malloc(1 << 20));
    if (is("deadlock"))
        pthread_mutex_lock(&lock);
    if (is("handled"))
        handle(SIGSEGV, recover, 0);
    if ((is("write") || is("handled")) && !sigsetjmp(escape, 1))
        *target = 1;
    if (is("read"))
        say("%ld", *target);
    if (is("call"))
        ((void (*)(void))target)();
    if (is("ptrace"))
        ptrace(PTRACE_TRACEME, 0, 0, 0);
    if (is("fork"))
        fork();
    if (is("exec"))
        execl("/bin/true", "true", NULL);
    if (is("abort"))
        abort();
    if (is("wait"))
        wait_a_while();
    run_threads(is("threads") ? 5 : 1);
}
