/* Code that is awkward for a code cache. The argument picks one kind. */
#include "../replay/report.h"
#include <setjmp.h>
#include <ucontext.h>

enum { RWX = PROT_READ | PROT_WRITE | PROT_EXEC, ARITHMETIC_FLAGS = 0x8d5 };
typedef long (*Function)(long);

/* Uses its own data through every register that could stand in for rip. */
extern char movable[], movable_end[];
__asm__(".p2align 5\n"
        "movable:\n"
        "    push %rbx; mov $3, %ebx\n"
        "    mov 8f(%rip), %rsi; add 8f(%rip), %rdi; add %rsi, %rdi\n"
        "    mov 8f(%rip), %r14b; mov 8f(%rip), %dh; add %dh, 8f(%rip)\n"
        "    .byte 0x49, 0x03, 0x3d; .long 8f - . - 4\n" /* add, with a REX.B that means nothing */
        "    andn 8f(%rip), %rsi, %rdi; add %rbx, %rdi\n"
        "    vmovq 8f(%rip), %xmm6; vpaddq 8f(%rip), %xmm6, %xmm7; vmovq %xmm7, %rax\n"
        "    imul $5, 8f(%rip), %rcx; add %rcx, %rax; add %rdi, %rax\n"
        "    cmpq $7, 8f(%rip); adc %rsi, %rax\n"
        "    lea 1f(%rip), %rcx; mov %rcx, 9f(%rip); call *9f(%rip); call 1f\n"
        "    lea 2f(%rip), %rcx; mov %rcx, 9f(%rip); jmp *9f(%rip)\n"
        "1:  add (%rsp), %rax; ret\n"
        "2:  pop %rbx; ret\n"
        "    .org movable + 4096\n"
        "8:  .quad 0x1234567, 0\n"
        "9:  .quad 0\n"
        "movable_end:");

static long call_movable(char *code, long argument)
{
    long result;
    __asm__ volatile("sub $128, %%rsp; call *%2; add $128, %%rsp"
                     : "=a"(result), "+D"(argument)
                     : "r"(code)
                     : "rcx", "rdx", "rsi", "r14", "xmm6", "xmm7", "memory");
    return result;
}

static char *far_copy(void)
{
    char *code = mmap((void *)0x123400000000, 2 * PAGE, RWX, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code == (char *)0x123400000000);
    memcpy(code, movable, movable_end - movable);
    CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
    return code;
}

static void far(void)
{
    char *code = far_copy();
    long total = 0;
    for (int i = 0; i < 300; i++)
        total = total * 31 + call_movable(code, i);
    say("%lx", total);
}

__attribute__((aligned(PAGE), noinline)) static long constant(long unused)
{
    long result;
    __asm__ volatile("patched_constant: mov $1, %%eax" : "=a"(result));
    return result;
}

static void patched(void)
{
    extern char patched_constant[];
    say("%ld", constant(0));
    CHECK(mprotect(constant, PAGE, RWX) == 0);
    for (int value = 2; value < 4; value++) {
        patched_constant[1] = value;
        say("%ld", constant(0));
    }

    /* mov %dil, 1(%rip); mov $0, %eax; ret: the store changes the very next instruction. */
    char *code = map_pages(1, RWX);
    memcpy(code, "\x40\x88\x3d\x01\0\0\0\xb8\0\0\0\0\xc3", 13);
    long total = 0;
    for (int i = 0; i < 500; i++)
        total = total * 3 + ((Function)code)(i);
    say("%lx", total);

    for (int value = 5; value < 8; value++) {
        CHECK(mprotect(code, PAGE, PROT_READ | PROT_WRITE) == 0);
        memcpy(code, "\xb8\0\0\0\0\xc3", 6);
        code[1] = value;
        CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
        say("%ld", ((Function)code)(0));
    }
}

static void allow_access(int number, siginfo_t *info, void *context)
{
    say("fault");
    CHECK(mprotect((void *)((uintptr_t)info->si_addr & -PAGE), PAGE, RWX) == 0);
}

/* Code that changes without a write, cannot be read, or ends with its page. */
static void mapped_code(void)
{
    extern char patched_constant[];
    CHECK(mprotect(constant, PAGE, RWX) == 0);
    patched_constant[1] = 2;
    CHECK(mprotect(constant, PAGE, PROT_READ | PROT_EXEC) == 0);
    say("%ld", constant(0));
    CHECK(madvise(constant, PAGE, MADV_DONTNEED) == 0);
    say("%ld", constant(0));

    char *code = map_pages(2, PROT_READ | PROT_WRITE);
    memcpy(code + PAGE - 5, "\xb8\7\0\0\0\xc3", 6);
    CHECK(mprotect(code, PAGE, PROT_EXEC) == 0);
    handle(SIGSEGV, allow_access, 0);
    say("%ld", ((Function)(code + PAGE - 5))(0));
}

/* It faults after it has loaded some of its elements. */
static void gather(void)
{
    int *table = (int *)map_pages(2, PROT_READ | PROT_WRITE), indices[] = {1, 2, PAGE / 4, 3}, got[4];
    for (int i = 0; i < 4; i++)
        table[indices[i]] = 10 + i;
    CHECK(mprotect(table + PAGE / 4, PAGE, PROT_NONE) == 0);
    handle(SIGSEGV, allow_access, 0);
    __asm__ volatile("vmovdqu %2, %%xmm1; vpcmpeqd %%xmm2, %%xmm2, %%xmm2;"
                     "vpgatherdd %%xmm2, (%1, %%xmm1, 4), %%xmm9; vmovdqu %%xmm9, %0"
                     : "=m"(got)
                     : "r"(table), "m"(indices)
                     : "xmm1", "xmm2", "xmm9", "memory");
    say("%d %d %d %d", got[0], got[1], got[2], got[3]);
}

/* More blocks than the cache holds, run twice. */
static void plenty(void)
{
    enum { BLOCKS = 600000, SIZE = 8 };
    char *code = map_pages(BLOCKS * SIZE / PAGE + 1, PROT_READ | PROT_WRITE), *next = code;
    for (int i = 0; i < BLOCKS; i++, next += SIZE)
        memcpy(next, "\x48\x83\xc7\x03\x78\x02\xff\xcf", SIZE); /* add $3, %rdi; js over a dec */
    memcpy(next, "\x48\x89\xf8\xc3", 4);
    CHECK(mprotect(code, BLOCKS * SIZE + 4, PROT_READ | PROT_EXEC) == 0);
    say("%ld %ld", ((Function)code)(0), ((Function)code)(-BLOCKS));
}

#define REPEAT(instruction, to, from, count)                                                      \
    do {                                                                                          \
        char *target = bytes + (to), *source = bytes + (from), zero;                              \
        long left = count;                                                                        \
        __asm__ volatile("cmp %%eax, %%eax; " instruction "; cld; setz %3"                        \
                         : "+D"(target), "+S"(source), "+c"(left), "=r"(zero)                     \
                         : "a"(0x0707070707070707)                                                \
                         : "memory");                                                             \
        say("%ld %ld %ld %d %x", target - bytes, source - bytes, left, zero, hash(bytes, 4000));  \
    } while (0)

static void repeats(void)
{
    static char bytes[100000];
    for (int i = 0; i < 4000; i++)
        bytes[i] = i % 251;
    REPEAT("repne scasb", 10, 0, 1000);
    REPEAT("repne scasb", 10, 0, 100);
    REPEAT("repe cmpsb", 0, 251, 300);
    REPEAT("repe cmpsb", 3600, 3851, 300);
    REPEAT("repe cmpsb", 0, 1, 0);
    REPEAT("rep movsb", 1, 0, 50);
    REPEAT("std; rep movsq", 2000, 1000, 60);
    REPEAT("rep movsw", 100, 3000, 0);
    REPEAT("rep stosl", 300, 0, 7);
    REPEAT("rep stosq", 3000, 0, 12000);
    REPEAT("rep movsb", 50000, 0, 40000);
}

/* Hand-written code passes flags through calls, returns and jumps, and moves return addresses. */
long tricks(long rounds);
__asm__("tricks:\n"
        "    xor %eax, %eax; mov %rdi, %rcx\n"
        "1:  bt $0, %ecx; call 5f; adc %rax, %rax\n"
        "    lea 5f(%rip), %rdx; bt $1, %ecx; call *%rdx; adc $0, %rax\n"
        "    lea 2f(%rip), %rdx; bt $2, %ecx; jmp *%rdx\n"
        "2:  sbb $0, %rax; push %rcx; push %rcx; call 6f\n"
        "    call 7f; ud2\n"
        "    mov -8(%rsp), %rdx; lea 1b(%rip), %rsi; sub %rsi, %rdx; add %rdx, %rax\n"
        "    lea 3f(%rip), %rdx; push %rdx; ret\n"
        "3:  stc; .rept 40; lea 1(%rax), %rax; .endr; adc $0, %rax\n"
        "    jrcxz 4f; loop 8f\n"
        "4:  ret\n"
        "8:  jmp 1b\n"
        "5:  cmc; ret\n"
        "6:  add 8(%rsp), %rax; ret $16\n"
        "7:  addq $2, (%rsp); ret");

static long deep(long depth) { return depth ? 1 + deep(depth - 1) : 0; }

static void transfers(void) { say("%lx %ld", tricks(500), deep(5000)); }

static sigjmp_buf escape;
static char *expected_pc;

static void on_fault(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    say("signal %d, at its instruction %d, flags %llx, rcx %llx, rsi %llx", number,
        (char *)registers[REG_RIP] == expected_pc, registers[REG_EFL] & ARITHMETIC_FLAGS,
        registers[REG_RCX], registers[REG_RSI]);
    siglongjmp(escape, 1);
}

#define FAULT(instructions)                                                                       \
    if (!sigsetjmp(escape, 1))                                                                    \
    __asm__ volatile("lea 1f(%%rip), %%rax; mov %%rax, %0; mov $0x80, %%al; add %%al, %%al;"      \
                     instructions "; add $1, %%edx"                                               \
                     : "=m"(expected_pc)                                                          \
                     : "c"(5L), "S"(8L), "d"(0L)                                                  \
                     : "rax", "memory")

static void faults(void)
{
    stack_t stack = {.ss_sp = map_pages(16, PROT_READ | PROT_WRITE), .ss_size = 16 * PAGE};
    CHECK(sigaltstack(&stack, NULL) == 0);
    handle(SIGSEGV, on_fault, SA_ONSTACK);
    handle(SIGFPE, on_fault, SA_ONSTACK);
    FAULT("jmp 1f; 1: cmpq $1, (%%rsi); jz 2f; 2:");
    FAULT("jmp 1f; 1: add (%%rsi), %%ecx");
    FAULT("jmp 1f; 1: mov %%ecx, (%%rsi)");
    FAULT("jmp 1f; 1: jmp *(%%rsi)");
    FAULT("jmp 1f; 1: call *(%%rsi)");
    FAULT("mov %%rsi, %%rsp; 1: call 2f; 2:");
    FAULT("mov %%rsi, %%rsp; 1: call *%%rsi");
    FAULT("mov %%rsi, %%rsp; 1: ret");
    FAULT("1: div %%edx");
    FAULT("1: hlt");
    FAULT("1: int $0x29");
    FAULT("1: addps 1(%%rsp), %%xmm0");
}

/* After a multiplication most flags are undefined, and each processor has its own. Some keep
   the earlier ones, so those must not depend on where the stack is. */
static void undefined_flags(void)
{
    long total = 0;
    for (long i = 0; i < 50; i++) {
        long pushed, loaded, factor = i * 0x7fffffff1;
        __asm__ volatile("sub $128, %%rsp; cmp $7, %2; imul %2, %2; pushf; pop %0; lahf;"
                         "add $128, %%rsp"
                         : "=&r"(pushed), "=&a"(loaded), "+r"(factor));
        total = total * 7 + pushed + (loaded >> 8 & 0xff);
    }
    say("%lx", total);
}

static void leave_handler(int number, siginfo_t *info, void *context)
{
    siglongjmp(escape, 1);
}

static void unusual_traps(void)
{
    handle(SIGILL, leave_handler, 0);
    handle(SIGTRAP, leave_handler, 0);
    FAULT("1: ud1 %%eax, %%eax");
    FAULT("1: sub $128, %%rsp; pushf; orl $0x100, (%%rsp); popf; add $128, %%rsp");
}

/* Natively nothing is there. In a recording it is an unused part of the code cache. */
static void wild_write(void)
{
    say("before");
    *(volatile long *)0x59595958 = 1; /* @wild */
    say("after");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"far", far},         {"patched", patched},     {"plenty", plenty},
                 {"repeats", repeats}, {"transfers", transfers}, {"faults", faults},
                 {"undefined-flags", undefined_flags}, {"wild-write", wild_write},
                 {"mapped-code", mapped_code}, {"gather", gather}, {"unusual-traps", unusual_traps}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (!strcmp(argv[1], kinds[i].name))
            kinds[i].run();
}
