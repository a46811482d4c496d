#include "cache/processor.h"

#include "float/state.h"

Processor processor __attribute__((aligned(64)));

/* The flags that instructions in the cache can change. The others stay in the guest state. */
enum { ARITHMETIC_AND_DIRECTION_FLAGS = 0xcd5 };

static union {
    FloatImage image;
    UChar whole[512];
} float_area __attribute__((aligned(16)));

typedef struct {
    Bool known;
    ULong fs, gs;
} SegmentBases;

/* What each thread of the host has loaded. The tool itself uses neither segment. */
static SegmentBases *loaded_bases;

_Static_assert(offsetof(Processor, vectors) == 152, "the assembly below has these offsets");

/* Older SSE code runs slowly once the upper half of a register has been loaded, even with zeros.
   So the upper halves are loaded only if one is in use. */
void processor_enter(void);
__asm__(".macro each_register operation\n"
        "    .set slot, 0\n"
        "    .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "    \\operation \\name\n"
        "    .set slot, slot + 8\n"
        "    .endr\n"
        ".endm\n"
        ".macro load_register name; mov processor + slot, %\\name; .endm\n"
        ".macro save_register name; mov %\\name, processor + slot; .endm\n"
        ".macro each_vector operation\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; \\operation \\n; .endr\n"
        ".endm\n"
        ".macro gather_upper n; vpor 32 * \\n + 16(%rax), %xmm0, %xmm0; .endm\n"
        ".macro load_lower n; vmovdqu 32 * \\n(%rax), %xmm\\n; .endm\n"
        ".macro load_whole n; vmovdqu 32 * \\n(%rax), %ymm\\n; .endm\n"
        ".macro save_whole n; vmovdqu %ymm\\n, 32 * \\n(%rax); .endm\n"
        ".pushsection .text\n"
        "processor_enter:\n"
        "    .irp name, rbx, rbp, r12, r13, r14, r15; push %\\name; .endr\n"
        "    mov %rsp, processor + 136\n"
        "    mov processor + 152, %rax\n"
        "    vpxor %xmm0, %xmm0, %xmm0\n"
        "    each_vector gather_upper\n"
        "    vptest %xmm0, %xmm0\n"
        "    jz 1f\n"
        "    each_vector load_whole\n"
        "    jmp 2f\n"
        "1:  each_vector load_lower\n"
        "2:  pushq processor + 128\n"
        "    popfq\n"
        "    each_register load_register\n"
        "    jmp *processor + 144\n"
        ".globl processor_leave\n"
        "processor_leave:\n"
        "    each_register save_register\n"
        "    mov processor + 136, %rsp\n"
        "    pushfq\n"
        "    popq processor + 128\n"
        "    cld\n"
        "    mov processor + 152, %rax\n"
        "    each_vector save_whole\n"
        "    vzeroupper\n"
        "    .irp name, r15, r14, r13, r12, rbp, rbx; pop %\\name; .endr\n"
        "    ret\n"
        ".popsection");

Bool processor_is_capable(void)
{
    VexArch architecture;
    VexArchInfo host;
    VG_(machine_get_VexArchInfo)(&architecture, &host);
    return (host.hwcaps & VEX_HWCAPS_AMD64_AVX) != 0;
}

void processor_thread_started(ThreadId tid)
{
    if (!loaded_bases)
        loaded_bases = VG_(calloc)("bases", VG_N_THREADS, sizeof *loaded_bases);
    loaded_bases[tid].known = False;
}

static Bool load_segment_bases(SegmentBases *loaded, const GuestState *state)
{
    ULong fs = processor.fs_base = state->guest_FS_CONST, gs = state->guest_GS_CONST;
    if (loaded->known && loaded->fs == fs && loaded->gs == gs)
        return True;
    Bool accepted = host_syscall(__NR_arch_prctl, VKI_ARCH_SET_FS, fs, 0, 0) == 0 &&
                    ((loaded->known && loaded->gs == gs) ||
                     host_syscall(__NR_arch_prctl, VKI_ARCH_SET_GS, gs, 0, 0) == 0);
    *loaded = (SegmentBases){accepted, fs, gs};
    return accepted;
}

Bool processor_acquire(ThreadId tid, const GuestState *state)
{
    if (!load_segment_bases(&loaded_bases[tid], state))
        return False;
    processor.flags = LibVEX_GuestAMD64_get_rflags(state) & ARITHMETIC_AND_DIRECTION_FLAGS;
    float_export(state, &float_area.image);
    __asm__ volatile("fxrstor64 %0"
                     :
                     : "m"(float_area)
                     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
                       "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
    return True;
}

void processor_update(GuestState *state)
{
    __asm__ volatile("fxsave64 %0" : "=m"(float_area));
    float_import(state, &float_area.image);
    state->guest_DFLAG = 1; /* VEX only ever sets this one */
    LibVEX_GuestAMD64_put_rflags(processor.flags & ARITHMETIC_AND_DIRECTION_FLAGS, state);
}

void processor_release(GuestState *state)
{
    processor_update(state);
    const FloatImage *image = &float_area.image;
    if (image->control != FCTRL_DEFAULT || image->tags)
        __asm__ volatile("fninit");
    __asm__ volatile("ldmxcsr %0" : : "m"((UInt){MXCSR_DEFAULT}));
}

void processor_run(GuestState *state, const UChar *entry)
{
    ULong *registers = general_registers(state);
    for (UInt i = 0; i < REGISTER_COUNT; i++)
        processor.registers[i] = registers[i];
    processor.vectors = (UChar *)state->guest_YMM0;
    processor.entry = entry;
    processor_enter();
    for (UInt i = 0; i < REGISTER_COUNT; i++)
        registers[i] = processor.registers[i];
}
