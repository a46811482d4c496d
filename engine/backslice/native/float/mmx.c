/* VEX computes MMX's results well, but not what they do to the x87 registers that hold them. */
#include "float/instructions.h"
#include "float/unit.h"
#include "ir.h"

static ULong wait_for_x87(ULong nothing)
{
    __asm__ volatile("fwait");
    return nothing;
}

static void enter_mmx(GuestState *state)
{
    enum { EXCEPTION_PENDING = 0x80 };
    float_settle();
    if (state->guest_FC3210 & EXCEPTION_PENDING)
        float_run_x87(wait_for_x87, 0);
    state->guest_FTOP = 0;
    __builtin_memset(state->guest_FPTAG, 1, sizeof state->guest_FPTAG);
}

void mmx_begin(IRSB *out)
{
    if (float_shows_dependences)
        return;
    IRDirty *call = unsafeIRDirty_0_N(0, "float_enter_mmx", enter_mmx, mkIRExprVec_1(IRExpr_GSPTR()));
    call->nFxState = 1;
    VG_(memset)(call->fxState, 0, sizeof call->fxState);
    call->fxState[0].fx = Ifx_Modify;
    call->fxState[0].offset = X87_EXPONENTS_OFFSET;
    call->fxState[0].size = GUEST_OFFSET(guest_EMNOTE) - X87_EXPONENTS_OFFSET;
    addStmtToIRSB(out, IRStmt_Dirty(call));
}

void mmx_put(IRSB *out, UInt number, IRExpr *value)
{
    ir_put(out, GUEST_OFFSET(guest_FPREG) + 8 * number, value);
    ir_put(out, X87_EXPONENTS_OFFSET + 2 * number, IRExpr_Const(IRConst_U16(0xffff)));
}

static Bool puts_within(const IRStmt *statement, Int start, Int size)
{
    return statement->tag == Ist_Put && statement->Ist.Put.offset >= start &&
           statement->Ist.Put.offset < start + size;
}

void mmx_mend(IRSB *code, Int first)
{
    Int count = code->stmts_used - first, i = first;
    while (i < code->stmts_used && !puts_within(code->stmts[i], GUEST_OFFSET(guest_FTOP), 1))
        i++;
    if (i == code->stmts_used)
        return;

    IRStmt *original[count];
    VG_(memcpy)(original, code->stmts + first, sizeof original);
    code->stmts_used = first;
    mmx_begin(code);
    for (i = 0; i < count; i++) {
        Int registers = GUEST_OFFSET(guest_FPREG);
        if (puts_within(original[i], registers, 64))
            mmx_put(code, (original[i]->Ist.Put.offset - registers) / 8, original[i]->Ist.Put.data);
        else
            addStmtToIRSB(code, original[i]);
    }
}
