/* The vDSO that a recorded program gets. The kernel's reads memory that changes unseen, so each of
   these makes the system call instead. */
#include <asm/errno.h>
#include <asm/unistd.h>

/* The kernel's stores a result itself, so a bad pointer is a crash, not an error. */
.macro touch pointer, size
    test \pointer, \pointer
    jz 2f
    orb $0, (\pointer)
    orb $0, \size - 1(\pointer)
2:
.endm

/* It leaves the other clocks to a system call. A null pointer is bad for `clock_gettime` too. */
.macro touch_for_clock
    cmp $32, %edi
    jae 1f
    mov $(CLOCKS), %ecx
    bt %edi, %ecx
    jnc 1f
    orb $0, (%rsi)
    orb $0, 15(%rsi)
.endm

.macro function name, number, first, second
    .globl __vdso_\name
    .weak \name
    .type __vdso_\name, @function
    .type \name, @function
    .balign 16
__vdso_\name:
\name:
    .cfi_startproc
    mov $\number, %eax
    syscall
    cmp $-EFAULT, %rax
    jne 1f
    \first
    \second
1:  ret
    .cfi_endproc
    .size __vdso_\name, . - __vdso_\name
    .size \name, . - \name
.endm

    .text
    function clock_gettime, __NR_clock_gettime, touch_for_clock
    function clock_getres, __NR_clock_getres, touch_for_clock
    function gettimeofday, __NR_gettimeofday, "touch %rdi, 16", "touch %rsi, 8"
    function time, __NR_time, "touch %rdi, 8"
    function getcpu, __NR_getcpu, "touch %rdi, 4", "touch %rsi, 4"

    .section .note.GNU-stack, "", @progbits
