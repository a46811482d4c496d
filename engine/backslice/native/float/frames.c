/* Floating-point state in signal frames, which the core leaves out. As under Linux, a handler starts
   with the default state, finds the interrupted one in its context, and may change it there. */
#include "float/state.h"
#include "overrides/defaults.h"

typedef struct {
    FloatImage image;
    UChar vectors[16][16];
    UChar unused[96];
} SavedFloats;

void __wrap_vgPlain_sigframe_create(ThreadId tid, Bool on_own_stack, Addr top, const vki_siginfo_t *info,
                                    const struct vki_ucontext *host, void *handler, UInt flags,
                                    const vki_sigset_t *mask, void *restorer)
{
    if (defaults_fault_instead(tid, top, info))
        return;
    __real_vgPlain_sigframe_create(tid, on_own_stack, top, info, host, handler, flags, mask, restorer);
    Bool had_room = VG_(get_SP)(tid) != top;
    if (!float_is_exact() || !had_room)
        return;
    GuestState state;
    guest_load(tid, &state);
    SavedFloats *saved = (SavedFloats *)((struct vki_ucontext *)state.guest_RDX)->uc_mcontext.fpstate;
    VG_(memset)(saved, 0, sizeof *saved);
    float_export(&state, &saved->image);
    for (UInt i = 0; i < 16; i++)
        VG_(memcpy)(saved->vectors[i], &state.guest_YMM0 + i, sizeof saved->vectors[i]);
    float_import(&state, &(FloatImage){.control = FCTRL_DEFAULT, .mxcsr = MXCSR_DEFAULT});
    state.guest_DFLAG = 1; /* string instructions go forward, too */
    guest_store(tid, &state);
}

static Bool is_readable(const void *address, SizeT size)
{
    return guest_accessible((Addr)address, size, VKI_PROT_READ) == size;
}

void __wrap_vgPlain_sigframe_destroy(ThreadId tid, Bool has_info)
{
    const struct vki_ucontext *context = (const void *)(VG_(get_SP)(tid) + sizeof(Addr));
    __real_vgPlain_sigframe_destroy(tid, has_info);
    if (!float_is_exact() || !is_readable(context, sizeof *context))
        return;
    const SavedFloats *saved = (const SavedFloats *)context->uc_mcontext.fpstate;
    if (!is_readable(saved, sizeof *saved))
        return;
    GuestState state;
    guest_load(tid, &state);
    float_import(&state, &saved->image);
    for (UInt i = 0; i < 16; i++)
        VG_(memcpy)(&state.guest_YMM0 + i, saved->vectors[i], sizeof saved->vectors[i]);
    guest_store(tid, &state);
}
