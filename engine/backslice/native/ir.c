#include "ir.h"

#include "float/operations.h"
#include "guest.h"
#include "protocol.h"

IRExpr *ir_constant(ULong value) { return IRExpr_Const(IRConst_U64(value)); }

IRExpr *ir_bind(IRSB *out, IRExpr *value)
{
    IRTemp temporary = newIRTemp(out->tyenv, typeOfIRExpr(out->tyenv, value));
    addStmtToIRSB(out, IRStmt_WrTmp(temporary, value));
    return IRExpr_RdTmp(temporary);
}

IRExpr *ir_binary(IRSB *out, IROp op, IRExpr *left, IRExpr *right)
{
    return ir_bind(out, IRExpr_Binop(op, left, right));
}

IRExpr *ir_load(IRSB *out, IRType type, IRExpr *address)
{
    return ir_bind(out, IRExpr_Load(Iend_LE, type, address));
}

IRExpr *ir_stack_pointer(IRSB *out)
{
    return ir_bind(out, IRExpr_Get(GUEST_OFFSET(guest_RSP), Ity_I64));
}

void ir_put(IRSB *out, Int offset, IRExpr *value) { addStmtToIRSB(out, IRStmt_Put(offset, value)); }

static void add_call(IRSB *out, IRDirty *call)
{
    for (IRExpr **arg = call->args; *arg; arg++) {
        if ((*arg)->tag != Iex_GSPTR)
            continue;
        call->nFxState = 1;
        VG_(memset)(&call->fxState[0], 0, sizeof call->fxState[0]);
        call->fxState[0].fx = Ifx_Modify;
        call->fxState[0].size = 3 * sizeof(GuestState);
    }
    addStmtToIRSB(out, IRStmt_Dirty(call));
}

void ir_call(IRSB *out, IRExpr *guard, const HChar *name, void *helper, IRExpr **args)
{
    IRDirty *call = unsafeIRDirty_0_N(0, name, helper, args);
    if (guard)
        call->guard = guard;
    add_call(out, call);
}

IRExpr *ir_call_for_result(IRSB *out, const HChar *name, void *helper, IRExpr **args)
{
    IRTemp result = newIRTemp(out->tyenv, Ity_I64);
    add_call(out, unsafeIRDirty_1_N(result, 0, name, helper, args));
    return IRExpr_RdTmp(result);
}

UInt ir_operands(const IRExpr *operation, IROp *op, IRExpr **operands)
{
    switch (operation->tag) {
    case Iex_Unop:
        *op = operation->Iex.Unop.op;
        operands[0] = operation->Iex.Unop.arg;
        return 1;
    case Iex_Binop:
        *op = operation->Iex.Binop.op;
        operands[0] = operation->Iex.Binop.arg1;
        operands[1] = operation->Iex.Binop.arg2;
        return 2;
    case Iex_Triop:
        *op = operation->Iex.Triop.details->op;
        operands[0] = operation->Iex.Triop.details->arg1;
        operands[1] = operation->Iex.Triop.details->arg2;
        operands[2] = operation->Iex.Triop.details->arg3;
        return 3;
    case Iex_Qop:
        *op = operation->Iex.Qop.details->op;
        operands[0] = operation->Iex.Qop.details->arg1;
        operands[1] = operation->Iex.Qop.details->arg2;
        operands[2] = operation->Iex.Qop.details->arg3;
        operands[3] = operation->Iex.Qop.details->arg4;
        return 4;
    default:
        *op = Iop_INVALID;
        return 0;
    }
}

static Int size_of(const IRSB *code, const IRExpr *value)
{
    return sizeofIRType(typeOfIRExpr(code->tyenv, value));
}

Bool ir_memory_access(const IRSB *code, const IRStmt *statement, MemoryAccess *access)
{
    switch (statement->tag) {
    case Ist_WrTmp: {
        const IRExpr *value = statement->Ist.WrTmp.data;
        if (value->tag != Iex_Load)
            return False;
        *access = (MemoryAccess){value->Iex.Load.addr, NULL, size_of(code, value), ACCESS_READ};
        return True;
    }
    case Ist_Store:
        *access = (MemoryAccess){statement->Ist.Store.addr, NULL,
                                 size_of(code, statement->Ist.Store.data), ACCESS_WRITE};
        return True;
    case Ist_StoreG: {
        const IRStoreG *store = statement->Ist.StoreG.details;
        *access = (MemoryAccess){store->addr, store->guard, size_of(code, store->data), ACCESS_WRITE};
        return True;
    }
    case Ist_LoadG: {
        const IRLoadG *load = statement->Ist.LoadG.details;
        IRType widened, loaded;
        typeOfIRLoadGOp(load->cvt, &widened, &loaded);
        *access = (MemoryAccess){load->addr, load->guard, sizeofIRType(loaded), ACCESS_READ};
        return True;
    }
    case Ist_CAS: {
        const IRCAS *swap = statement->Ist.CAS.details;
        Int size = size_of(code, swap->dataLo) * (swap->dataHi ? 2 : 1);
        *access = (MemoryAccess){swap->addr, NULL, size, ACCESS_READ | ACCESS_WRITE};
        return True;
    }
    case Ist_Dirty: {
        const IRDirty *call = statement->Ist.Dirty.details;
        UInt bits = (call->mFx == Ifx_Write ? 0 : ACCESS_READ) |
                    (call->mFx == Ifx_Read ? 0 : ACCESS_WRITE);
        *access = (MemoryAccess){call->mAddr, call->guard, call->mSize, bits};
        return call->mFx != Ifx_None;
    }
    default:
        return False;
    }
}

static IRExpr **address_in(IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_WrTmp: return &statement->Ist.WrTmp.data->Iex.Load.addr;
    case Ist_Store: return &statement->Ist.Store.addr;
    case Ist_StoreG: return &statement->Ist.StoreG.details->addr;
    case Ist_LoadG: return &statement->Ist.LoadG.details->addr;
    case Ist_CAS: return &statement->Ist.CAS.details->addr;
    default: return &statement->Ist.Dirty.details->mAddr;
    }
}

IRStmt *ir_at_address(const IRStmt *statement, IRExpr *address)
{
    IRStmt *copy = deepCopyIRStmt(statement);
    IRExpr **place = address_in(copy);
    if (copy->tag == Ist_Dirty)
        for (IRExpr **arg = copy->Ist.Dirty.details->args; *arg; arg++)
            if (isIRAtom(*arg) && eqIRAtom(*arg, *place))
                *arg = address;
    *place = address;
    return copy;
}

Bool ir_may_fault(const IRSB *code, const IRStmt *statement)
{
    MemoryAccess access;
    if (ir_memory_access(code, statement, &access) || float_may_raise(statement))
        return True;
    if (statement->tag != Ist_WrTmp || statement->Ist.WrTmp.data->tag != Iex_Binop)
        return False;
    IROp op = statement->Ist.WrTmp.data->Iex.Binop.op;
    return op == Iop_DivModU64to32 || op == Iop_DivModS64to32 || op == Iop_DivModU128to64 ||
           op == Iop_DivModS128to64;
}
