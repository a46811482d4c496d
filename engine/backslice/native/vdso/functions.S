/* The vDSO that a recorded program gets. The kernel's reads memory that changes unseen, so each of
   these makes the system call instead. */
#include <asm/unistd.h>

.macro function name, number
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
    ret
    .cfi_endproc
    .size __vdso_\name, . - __vdso_\name
    .size \name, . - \name
.endm

    .text
    function clock_gettime, __NR_clock_gettime
    function clock_getres, __NR_clock_getres
    function gettimeofday, __NR_gettimeofday
    function time, __NR_time
    function getcpu, __NR_getcpu

    .section .note.GNU-stack, "", @progbits
