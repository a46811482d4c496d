/* For writing seccomp filters. */
#pragma once
#include "probe.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#define UNLESS_EQUAL_SKIP(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)

static inline long install(struct sock_filter *code, int length, int flags)
{
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){length, code});
}

static inline void answer(int number, unsigned verdict, int flags)
{
    struct sock_filter code[] = {LOAD(nr), UNLESS_EQUAL_SKIP(number, 1), RETURN(verdict), RETURN(SECCOMP_RET_ALLOW)};
    CHECK(install(code, 4, flags) == 0);
}
