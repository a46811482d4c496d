/* These programs print what the system did, which must be the same in a recording as without one. */
#pragma once
#include "../replay/report.h"
#include <pthread.h>
#include <setjmp.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ERROR_OF(call) ((long)(call) == -1 ? errno : 0)

static sigjmp_buf probing;

static void leave_probe(int number, siginfo_t *info, void *context) { siglongjmp(probing, 1); }

static inline int is_writable(volatile char *address)
{
    handle(SIGSEGV, leave_probe, 0);
    if (sigsetjmp(probing, 1))
        return 0;
    *address = 1;
    return 1;
}

static inline int status_of(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}
