#include "float/instructions.h"

#include "ir.h"

Bool float_shows_dependences;

IRExpr *float_call(IRSB *out, const HChar *name, void *helper, IRExpr **args, IREffect effect,
                   IRExpr *address, UInt size)
{
    IRTemp result = newIRTemp(out->tyenv, Ity_I64);
    IRDirty *call = unsafeIRDirty_1_N(result, 0, name, helper, args);
    if (size) {
        call->mFx = effect;
        call->mAddr = address;
        call->mSize = size;
    }
    addStmtToIRSB(out, IRStmt_Dirty(call));
    return IRExpr_RdTmp(result);
}

void float_put_comparison(IRSB *out, IRExpr *result)
{
    enum { ZERO_PARITY_CARRY = 0x45 };
    IRExpr *flags = IRExpr_Binop(Iop_Shr64, result, IRExpr_Const(IRConst_U8(8)));
    put_flags(out, IRExpr_Binop(Iop_And64, flags, ir_constant(ZERO_PARITY_CARRY)));
}
