#include "float/translate.h"

#include "float/state.h"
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
    enum { ZERO_PARITY_CARRY = 0x45, FLAGS_ARE_COPIED = 0 };
    IRExpr *flags = IRExpr_Binop(Iop_Shr64, result, IRExpr_Const(IRConst_U8(8)));
    /* First, because the comparison is made where its result is used, and may trap. */
    ir_put(out, GUEST_OFFSET(guest_CC_DEP1),
           IRExpr_Binop(Iop_And64, flags, ir_constant(ZERO_PARITY_CARRY)));
    ir_put(out, GUEST_OFFSET(guest_CC_OP), ir_constant(FLAGS_ARE_COPIED));
    ir_put(out, GUEST_OFFSET(guest_CC_DEP2), ir_constant(0));
    ir_put(out, GUEST_OFFSET(guest_CC_NDEP), ir_constant(0));
}

/* VEX would reuse a result from before a change of MXCSR, if both were in one block. */
static Decoded ending_block(Decoded decoded)
{
    decoded.next = DECODED_STOP;
    decoded.jump = Ijk_Boring;
    return decoded;
}

static Decoded finish(IRSB *out, const Encoding *encoding)
{
    ir_put(out, GUEST_OFFSET(guest_RIP), ir_constant(encoding->pc + encoding->length));
    return (Decoded){encoding->length, DECODED_CONTINUE, DECODED_NO_HINT, Ijk_INVALID};
}

static Bool translate(IRSB *out, const UChar *code, Addr pc, Decoded *decoded)
{
    Encoding encoding;
    encoding_read(&encoding, code, pc);
    if (encoding.is_locked)
        return False;
    if (encoding.map == MAP_PLAIN ? x87_translate(out, &encoding) : vector_translate(out, &encoding))
        *decoded = finish(out, &encoding);
    else if (mxcsr_translate(out, &encoding))
        *decoded = ending_block(finish(out, &encoding));
    else
        return False;
    return True;
}

Decoded __wrap_disInstr_AMD64(IRSB *out, const UChar *code, Long offset, Addr pc, VexArch arch,
                              const VexArchInfo *info, const VexAbiInfo *abi, VexEndness order,
                              Bool complains)
{
    Decoded decoded;
    if (float_is_exact() && translate(out, code + offset, pc, &decoded))
        return decoded;
    Int first = out->stmts_used;
    decoded = __real_disInstr_AMD64(out, code, offset, pc, arch, info, abi, order, complains);
    if (!float_is_exact())
        return decoded;
    mmx_mend(out, first);
    return saves_mend(out, first) ? ending_block(decoded) : decoded;
}
