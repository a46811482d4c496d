#pragma GCC target("general-regs-only")

#include "float/unit.h"

enum { X87_MASKS = 0x3f };

static GuestState *borrower;
static Bool x87_is_loaded;

static struct {
    FloatImage image;
    UChar rest[512 - sizeof(FloatImage)];
} area __attribute__((aligned(16)));

/* The vector registers that this overwrites are free at any call. */
static void load_x87(void)
{
    float_export(borrower, &area.image);
    area.image.mxcsr = float_host_mxcsr();
    __asm__ volatile("fxrstor64 %0" : : "m"(area));
    x87_is_loaded = True;
}

static void unload_x87(void)
{
    static const UShort control_of_core = 0x27f;
    if (!x87_is_loaded)
        return;
    __asm__ volatile("fxsave64 %0; fninit; fldcw %1" : "=m"(area) : "m"(control_of_core));
    float_import_x87(borrower, &area.image);
    x87_is_loaded = False;
}

ULong float_run_x87(ULong (*thunk)(ULong), ULong argument)
{
    if (!x87_is_loaded)
        load_x87();
    ULong result = thunk(argument);
    /* An exception must wait for the program's next x87 instruction, and not strike the core's. */
    UShort control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    if (~control & X87_MASKS)
        unload_x87();
    return result;
}

GuestState *float_settle(void)
{
    if (borrower) {
        unload_x87();
        float_set_mxcsr(borrower, float_host_mxcsr());
    }
    return borrower;
}

static __attribute__((used)) void take_back(void)
{
    if (float_settle())
        float_set_host_mxcsr(MXCSR_DEFAULT);
    borrower = NULL;
}

/* The core's dispatcher sets its own modes on the way in, and insists on them on the way out. */
static __attribute__((used)) UInt entry_mxcsr;
static __attribute__((used)) Addr entry_code;
void float_enter(void);
__asm__(".pushsection .text\n"
        "float_enter:\n"
        "    ldmxcsr entry_mxcsr(%rip)\n"
        "    jmp *entry_code(%rip)\n"
        ".irp way, xassisted, evcheck_fail, chain_me_to_slowEP, chain_me_to_fastEP\n"
        ".globl __wrap_vgPlain_disp_cp_\\way\n"
        "__wrap_vgPlain_disp_cp_\\way:\n"
        "    mov %rsp, %rbx\n"
        "    and $-16, %rsp\n"
        "    call take_back\n"
        "    mov %rbx, %rsp\n"
        "    jmp __real_vgPlain_disp_cp_\\way\n"
        ".endr\n"
        ".popsection");

void float_run_vex(HWord *result, GuestState *state, Addr code)
{
    if (!float_is_exact()) {
        __real_vgPlain_disp_run_translations(result, state, code);
        return;
    }
    borrower = state;
    entry_mxcsr = float_mxcsr(state);
    entry_code = code;
    __real_vgPlain_disp_run_translations(result, state, (Addr)float_enter);
    /* The one way out that is not wrapped above, which may have found the program's modes. */
    if (borrower)
        result[0] = TRC_NOT_TRANSLATED;
    take_back();
}

void float_faulted(const struct vki_ucontext *context)
{
    if (!borrower)
        return;
    const FloatImage *image = (const FloatImage *)context->uc_mcontext.fpstate;
    if (x87_is_loaded)
        float_import_x87(borrower, image);
    float_set_mxcsr(borrower, image->mxcsr);
    x87_is_loaded = False;
    borrower = NULL;
}
