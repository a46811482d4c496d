/* Every condition code, as a jump, a move and a set, under every combination of flags. */
#include <stdio.h>

#define EACH(X) X(o) X(no) X(b) X(ae) X(e) X(ne) X(be) X(a) X(s) X(ns) X(p) X(np) X(l) X(ge) X(le) X(g)

/* Each returns the outcome in its lowest bit, above which are the flags that followed. */
#define FUNCTION(name, code)                                                                       \
    long name(long flags);                                                                         \
    __asm__(".text\n" #name ": xor %eax, %eax; mov $1, %ecx; push %rdi; popf\n"                    \
            ".globl at_" #name "\nat_" #name ": " code "\n"                                        \
            "pushf; pop %rdx; and $0x8c5, %edx; lea (%rax,%rdx,2), %rax; ret");
#define DEFINE(cc)                                                                                 \
    FUNCTION(jump_##cc, "j" #cc " 1f; mov $0, %ecx; 1: mov %ecx, %eax")                            \
    FUNCTION(move_##cc, "cmov" #cc " %ecx, %eax")                                                  \
    FUNCTION(set_##cc, "set" #cc " %al")
EACH(DEFINE)

#define LIST(cc) jump_##cc, move_##cc, set_##cc,
long (*const functions[])(long) = {EACH(LIST)};

int main(void)
{
    for (unsigned i = 0; i < sizeof functions / sizeof *functions; i++)
        for (long flags = 0; flags <= 0x8c5; flags++)
            if (!(flags & ~0x8c5))
                printf("%ld\n", functions[i](flags));
}
