#include "float/operations.h"

#include "float/state.h"
#include "ir.h"

#define ARITHMETIC(shape) \
    case Iop_Add##shape: case Iop_Sub##shape: case Iop_Mul##shape: case Iop_Div##shape: \
    case Iop_Min##shape: case Iop_Max##shape: case Iop_Sqrt##shape
#define COMPARISONS(shape) \
    case Iop_CmpEQ##shape: case Iop_CmpLT##shape: case Iop_CmpLE##shape: case Iop_CmpUN##shape

FloatLanes float_lanes(IROp op)
{
    switch (float_is_exact() ? op : Iop_INVALID) {
    ARITHMETIC(32F0x4): COMPARISONS(32F0x4):
        return (FloatLanes){4, True};
    ARITHMETIC(64F0x2): COMPARISONS(64F0x2):
        return (FloatLanes){8, True};
    ARITHMETIC(32Fx4): COMPARISONS(32Fx4): ARITHMETIC(32Fx8):
        return (FloatLanes){4, False};
    ARITHMETIC(64Fx2): COMPARISONS(64Fx2): ARITHMETIC(64Fx4):
        return (FloatLanes){8, False};
    default:
        return (FloatLanes){0, False};
    }
}

static Bool is_named(const IRCallee *callee, const HChar *start)
{
    return VG_(strncmp)(callee->name, start, VG_(strlen)(start)) == 0;
}

Bool float_is_helper(const IRCallee *callee) { return is_named(callee, "float_"); }

Bool float_reports_state(const IRCallee *callee) { return is_named(callee, "float_store_"); }

Bool float_may_raise(const IRStmt *statement)
{
    if (statement->tag == Ist_Dirty)
        return float_is_helper(statement->Ist.Dirty.details->cee);
    if (statement->tag != Ist_WrTmp)
        return False;
    const IRExpr *value = statement->Ist.WrTmp.data;
    if (value->tag == Iex_CCall)
        return float_is_helper(value->Iex.CCall.cee);
    IROp op;
    IRExpr *operands[4];
    return ir_operands(value, &op, operands) && float_lanes(op).size;
}
