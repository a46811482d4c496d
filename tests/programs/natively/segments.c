/* Makes a segment, and asks the processor about it and about one that does not exist. */
#include "probe.h"
#include <asm/ldt.h>

/* It leaves out the bits on which processors may differ. */
#define ASK(instruction, selector)                                                                 \
    do {                                                                                           \
        unsigned long answer = ~0UL;                                                               \
        unsigned short in_memory = selector;                                                       \
        int is_valid;                                                                              \
        __asm__ volatile(instruction : "+r"(answer), "=@ccz"(is_valid) : "r"(selector), "m"(in_memory)); \
        say("%s: %d %lx", instruction, is_valid, answer & (is_valid ? ~0xf0000UL : ~0U));  \
    } while (0)

int main(void)
{
    struct user_desc made = {.entry_number = 2, .limit = 0x4321, .seg_32bit = 1}, table[4];
    if (syscall(SYS_modify_ldt, 1, &made, sizeof made) != 0)
        return say("this kernel has no local segments"), 0;
    int size = syscall(SYS_modify_ldt, 0, table, sizeof table);
    say("read %d bytes, %x", size, hash(table, sizeof table));
    for (int selector = 2 << 3 | 7; selector < 1000; selector += 800) {
        ASK("lsl %k2, %k0", selector);
        ASK("lsl %w2, %w0", selector);
        ASK("lsl %3, %q0", selector);
        ASK("lar %k2, %k0", selector);
    }
}
