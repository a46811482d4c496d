/* Instructions that save and restore MXCSR, alone or with all the other state. */
#include "float/instructions.h"
#include "float/unit.h"
#include "ir.h"

static ULong store_mxcsr(UInt *target) { return *target = float_host_mxcsr(); }

static ULong load_mxcsr(const UInt *source)
{
    float_set_host_mxcsr(*source);
    return 0;
}

Bool mxcsr_translate(IRSB *out, const Encoding *e)
{
    enum { LOAD = 2, STORE = 3 };
    if (e->map != MAP_0F || e->opcode != 0xae || e->selector || e->is_256 || e->second_source)
        return False;
    if (!e->in_memory || (e->reg % 8 != LOAD && e->reg % 8 != STORE))
        return False;
    IRExpr *address = encoding_address(out, e), **args = mkIRExprVec_1(address);
    if (e->reg % 8 == LOAD)
        float_call(out, "float_load_mxcsr", load_mxcsr, args, Ifx_Read, address, 4);
    else
        float_call(out, "float_store_mxcsr", store_mxcsr, args, Ifx_Write, address, 4);
    return True;
}

static void save_x87(GuestState *state, FloatImage *target)
{
    FloatImage image;
    float_settle();
    float_export(state, &image);
    copy_bytes(target->stack, image.stack, sizeof image.stack);
    copy_bytes(target, &image, offsetof(FloatImage, mxcsr));
}

static void save_mxcsr(GuestState *state UNUSED, FloatImage *target)
{
    store_mxcsr(&target->mxcsr);
    target->mxcsr_mask = MXCSR_VALID;
}

static void reset_x87(GuestState *state)
{
    float_settle();
    float_import_x87(state, &(FloatImage){.control = FCTRL_DEFAULT});
}

static ULong do_nothing(ULong nothing) { return nothing; }

static void restore_x87(GuestState *state, const FloatImage *source)
{
    float_settle();
    float_import_x87(state, source);
    float_run_x87(do_nothing, 0); /* the processor puts the reserved and summary bits right */
}

static void restore_mxcsr(GuestState *state UNUSED, const FloatImage *source)
{
    load_mxcsr(&source->mxcsr);
}

/* VEX moves the vector registers itself, and leaves the rest to these. */
static const struct {
    const HChar *theirs, *name;
    void *ours;
} helpers[] = {
    {"XSAVE_COMPONENT_0", "float_save_x87", save_x87},
    {"XSAVE_COMPONENT_1", "float_save_mxcsr", save_mxcsr},
    {"FINIT", "float_reset_x87", reset_x87},
    {"XRSTOR_COMPONENT_0", "float_restore_x87", restore_x87},
    {"XRSTOR_COMPONENT_1", "float_restore_mxcsr", restore_mxcsr},
};

Bool saves_mend(IRSB *code, Int first)
{
    IRExpr *restores_mxcsr = NULL;
    for (Int i = first; i < code->stmts_used; i++) {
        IRStmt *statement = code->stmts[i];
        /* VEX resets MXCSR if the area has no vector state. The processor loads it even then. */
        if (statement->tag == Ist_Put && statement->Ist.Put.offset == GUEST_OFFSET(guest_SSEROUND) &&
            statement->Ist.Put.data->tag == Iex_ITE) {
            restores_mxcsr = statement->Ist.Put.data->Iex.ITE.cond;
            code->stmts[i] = IRStmt_NoOp();
        }
        for (UInt n = 0; statement->tag == Ist_Dirty && n < sizeof helpers / sizeof *helpers; n++) {
            IRDirty *call = statement->Ist.Dirty.details;
            if (!VG_(strstr)(call->cee->name, helpers[n].theirs))
                continue;
            call->cee = mkIRCallee(0, helpers[n].name, helpers[n].ours);
            if (helpers[n].ours == restore_mxcsr)
                call->guard = restores_mxcsr;
        }
    }
    return restores_mxcsr != NULL;
}
