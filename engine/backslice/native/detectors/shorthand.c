#include "detectors/shadowing.h"

IRType type_of(const IRExpr *value) { return typeOfIRExpr(shadowing.out->tyenv, value); }
Bool is_vector(IRType type) { return type == Ity_V128 || type == Ity_V256; }

Bool is_constant(const IRExpr *atom, ULong *value)
{
    if (atom->tag != Iex_Const)
        return False;
    const IRConst *constant = atom->Iex.Const.con;
    *value = constant->tag == Ico_U64   ? constant->Ico.U64
             : constant->tag == Ico_U32 ? constant->Ico.U32
             : constant->tag == Ico_U16 ? constant->Ico.U16
                                        : constant->Ico.U8;
    return True;
}

void call_writing_shadows(IRExpr *guard, const HChar *name, void *helper, IRExpr **args)
{
    IRDirty *call = unsafeIRDirty_0_N(0, name, helper, args);
    call->guard = guard ? guard : call->guard;
    call->mFx = Ifx_Write;
    call->mAddr = ir_constant(UNDEFINED_SHADOW);
    call->mSize = 1;
    addStmtToIRSB(shadowing.out, IRStmt_Dirty(call));
}

IRExpr *unary(IROp op, IRExpr *operand) { return ir_bind(shadowing.out, IRExpr_Unop(op, operand)); }

IRExpr *binary(IROp op, IRExpr *left, IRExpr *right)
{
    return ir_binary(shadowing.out, op, left, right);
}

IRExpr *choice(IRExpr *condition, IRExpr *yes, IRExpr *no)
{
    return ir_bind(shadowing.out, IRExpr_ITE(condition, yes, no));
}

IRExpr *nonzero(IRExpr *word) { return binary(Iop_CmpNE64, word, ir_constant(0)); }

IRExpr *either(IRExpr *left, IRExpr *right)
{
    return left && right ? binary(Iop_Or64, left, right) : left ? left : right;
}

IRExpr *widened(IRExpr *integer)
{
    ULong value;
    if (is_vector(type_of(integer)) || type_of(integer) == Ity_I64)
        return integer;
    if (is_constant(integer, &value))
        return ir_constant(value);
    IRType type = type_of(integer);
    return unary(type == Ity_I8 ? Iop_8Uto64 : type == Ity_I16 ? Iop_16Uto64 : Iop_32Uto64, integer);
}

IRExpr *narrowed(IRExpr *word, IRType type)
{
    if (is_vector(type) || sizeofIRType(type) == 8)
        return word;
    return unary(type == Ity_I8 ? Iop_64to8 : type == Ity_I16 ? Iop_64to16 : Iop_64to32, word);
}

IRExpr *stored_form(IRExpr *shadow, IRType type)
{
    if (shadow)
        return narrowed(shadow, type);
    switch (sizeofIRType(type)) {
    case 1:
        return IRExpr_Const(IRConst_U8(0));
    case 2:
        return IRExpr_Const(IRConst_U16(0));
    case 4:
        return IRExpr_Const(IRConst_U32(0));
    case 8:
        return ir_constant(0);
    case 16:
        return IRExpr_Const(IRConst_V128(0));
    default:
        return IRExpr_Const(IRConst_V256(0));
    }
}

IRExpr *applied(IROp op, IRExpr **operands, UInt count)
{
    IRExpr **a = operands;
    return ir_bind(shadowing.out, count == 1   ? IRExpr_Unop(op, a[0])
                                  : count == 2 ? IRExpr_Binop(op, a[0], a[1])
                                  : count == 3 ? IRExpr_Triop(op, a[0], a[1], a[2])
                                               : IRExpr_Qop(op, a[0], a[1], a[2], a[3]));
}

Bool moves_lanes(IROp op)
{
    switch (op) {
    case Iop_64HLtoV128:
    case Iop_64UtoV128:
    case Iop_V128to64:
    case Iop_V128HIto64:
    case Iop_SetV128lo64:
    case Iop_InterleaveLO64x2:
    case Iop_InterleaveHI64x2:
    case Iop_V128HLtoV256:
    case Iop_V256toV128_0:
    case Iop_V256toV128_1:
    case Iop_64x4toV256:
    case Iop_V256to64_0:
    case Iop_V256to64_1:
    case Iop_V256to64_2:
    case Iop_V256to64_3:
        return True;
    default:
        return False;
    }
}
