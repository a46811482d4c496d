/* Confines itself with seccomp. The argument says how it ends, and a second one sets `is_bold`. */
#include "filters.h"
#include <semaphore.h>
#include <time.h>

char is_bold;
static sem_t go;

static void stand_in(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    say("signal %d, code %d", number, info->si_code);
    if (info->si_code > 0)
        say("call %d, data %d, machine %x, in place %d, register %lld", info->si_syscall, info->si_errno,
            info->si_arch, (greg_t)info->si_call_addr == registers[REG_RIP], registers[REG_RAX]);
    registers[REG_RAX] = 42;
}

static void *watch(void *unused)
{
    sem_wait(&go);
    say("another thread: %d %d", ERROR_OF(syscall(SYS_getuid)), ERROR_OF(syscall(SYS_getgid)));
    return NULL;
}

static void *get_killed(void *unused)
{
    say("a new thread: %d", ERROR_OF(syscall(SYS_getuid)));
    syscall(SYS_getsid, 0);
    say("survived");
    return NULL;
}

static void try_bad_filters(void)
{
    struct sock_filter endless[] = {LOAD(nr)};
    say("no return %d", ERROR_OF(install(endless, 1, 0)));
    say("no code %d", ERROR_OF(install((void *)8, 1, 0)));
    say("no filter %d", ERROR_OF(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL)));
}

static void confine(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, watch, NULL) == 0);
    answer(SYS_getgid, SECCOMP_RET_ERRNO | EROFS, SECCOMP_FILTER_FLAG_TSYNC);
    answer(SYS_getuid, SECCOMP_RET_ERRNO | EMLINK, 0);
    answer(SYS_getuid, SECCOMP_RET_ERRNO | EDOM, 0);
    answer(SYS_getuid, SECCOMP_RET_LOG, 0);
    sem_post(&go);
    pthread_join(thread, NULL);
    answer(SYS_writev, SECCOMP_RET_TRAP | 7, 0);
    answer(SYS_close, SECCOMP_RET_ERRNO | 0, 0);
    answer(SYS_umask, SECCOMP_RET_TRACE, 0);
    answer(SYS_clock_gettime, SECCOMP_RET_ERRNO | EPERM, 0);
    answer(SYS_getsid, SECCOMP_RET_KILL_THREAD, 0);
    answer(SYS_getpgid, SECCOMP_RET_KILL_PROCESS, 0);
}

void choose(void) {}

static void meet_filters(void)
{
    handle(SIGSYS, stand_in, 0);
    say("mode %d, the newest error %d", prctl(PR_GET_SECCOMP), ERROR_OF(syscall(SYS_getuid)));
    say("trapped: %ld", syscall(SYS_writev, STDOUT_FILENO, &(const void *[]){"never\n", (void *)6}, 1)); /* @trap */
    say("not closed: %d", close(STDOUT_FILENO));
    say("no tracer: %d", ERROR_OF(syscall(SYS_umask, 0)));
    say("processor time: %d", ERROR_OF(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &(struct timespec){0})));
    say("coarse time: %d", ERROR_OF(clock_gettime(CLOCK_MONOTONIC_COARSE, &(struct timespec){0})));
    raise(SIGSYS);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, get_killed, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

int main(int argc, char **argv)
{
    const char *way = argv[1];
    is_bold = argc > 2;
    if (!strcmp(way, "again")) {
        meet_filters();
        return 0;
    }
    if (!strcmp(way, "strict")) {
        say("strict %d", ERROR_OF(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)));
        choose();
        syscall(is_bold ? SYS_exit_group : SYS_exit, 3);
    }
    try_bad_filters();
    confine();
    choose();
    if (!is_bold)
        return 0;
    meet_filters();
    if (!strcmp(way, "exec")) {
        execl("/nowhere", "", NULL);
        if (!fork())
            execl(argv[0], argv[0], "again", NULL);
        wait(NULL);
    } else if (!strcmp(way, "blocked")) {
        sigblock(sigmask(SIGSYS));
        syscall(SYS_writev, 0, 0, 0);
    } else {
        syscall(SYS_getpgid, 0); /* @fatal */
    }
}
