#include "puts.h"

#include "float/operations.h"
#include "guest.h"
#include "ir.h"

static Int put_size(const IRSB *code, const IRStmt *put)
{
    return sizeofIRType(typeOfIRExpr(code->tyenv, put->Ist.Put.data));
}

static Bool can_pass(const IRSB *code, const IRStmt *put, const IRStmt *later)
{
    if (later->tag == Ist_Store || later->tag == Ist_AbiHint || later->tag == Ist_NoOp)
        return True;
    if (later->tag != Ist_WrTmp || later->Ist.WrTmp.data->tag == Iex_GetI)
        return False;
    const IRExpr *value = later->Ist.WrTmp.data;
    return value->tag != Iex_Get ||
           value->Iex.Get.offset >= put->Ist.Put.offset + put_size(code, put) ||
           value->Iex.Get.offset + sizeofIRType(value->Iex.Get.ty) <= put->Ist.Put.offset;
}

/* For `bt` on a register, VEX lowers the stack pointer, uses the stack, and puts it back. The core
   grows the stack only for an access near the stack pointer, so that write must stay in place. */
static Bool borrows_stack(const IRSB *code, Int index)
{
    Int offset = GUEST_OFFSET(guest_RSP);
    if (code->stmts[index]->Ist.Put.offset != offset)
        return False;
    for (Int i = index + 1; i < code->stmts_used && code->stmts[i]->tag != Ist_IMark; i++)
        if (code->stmts[i]->tag == Ist_Put && code->stmts[i]->Ist.Put.offset == offset)
            return True;
    return False;
}

void puts_delay(IRSB *code)
{
    for (Int i = code->stmts_used - 1; i >= 0; i--) {
        IRStmt *put = code->stmts[i];
        if (put->tag != Ist_Put || put->Ist.Put.offset == code->offsIP || borrows_stack(code, i))
            continue;
        Int target = i;
        for (Int j = i + 1; j < code->stmts_used && can_pass(code, put, code->stmts[j]); j++)
            if (ir_may_fault(code, code->stmts[j]))
                target = j;
        for (Int j = i; j < target; j++)
            code->stmts[j] = code->stmts[j + 1];
        code->stmts[target] = put;
    }
}

/* A byte is overwritten, further on and before anyone looks, if it has the current stamp. */
static ULong overwritten[3 * sizeof(GuestState)];
static ULong stamp;

static void set_overwritten(Int offset, Int size, Bool is)
{
    for (Int i = 0; i < size; i++)
        overwritten[offset + i] = is ? stamp : 0;
}

static Bool is_overwritten(Int offset, Int size)
{
    for (Int i = 0; i < size; i++)
        if (overwritten[offset + i] != stamp)
            return False;
    return True;
}

/* The write of a result is what keeps a load, or arithmetic that raises flags, alive and in its place. */
static Bool anchors_effect(const IRSB *code, Int index, Bool may_fault)
{
    const IRStmt *put = code->stmts[index];
    if (put->Ist.Put.offset == code->offsIP || put->Ist.Put.data->tag != Iex_RdTmp)
        return False;
    for (Int i = index; i >= 0 && code->stmts[i]->tag != Ist_IMark; i--)
        if (may_fault ? ir_may_fault(code, code->stmts[i]) : float_may_raise(code->stmts[i]))
            return True;
    return False;
}

static void note_reads(const IRExpr *value)
{
    if (value->tag == Iex_Get) {
        set_overwritten(value->Iex.Get.offset, sizeofIRType(value->Iex.Get.ty), False);
    } else if (value->tag == Iex_GetI) {
        const IRRegArray *array = value->Iex.GetI.descr;
        set_overwritten(array->base, array->nElems * sizeofIRType(array->elemTy), False);
    }
}

void puts_drop_unseen(IRSB *code, Bool may_fault)
{
    stamp++;
    set_overwritten(code->offsIP, 8, True);
    for (Int i = code->stmts_used - 1; i >= 0; i--) {
        IRStmt *statement = code->stmts[i];
        if (statement->tag == Ist_Put) {
            Int offset = statement->Ist.Put.offset, size = put_size(code, statement);
            if (is_overwritten(offset, size) && !anchors_effect(code, i, may_fault))
                code->stmts[i] = IRStmt_NoOp();
            set_overwritten(offset, size, True);
        } else if (statement->tag == Ist_Exit) {
            Bool pc_overwritten = is_overwritten(code->offsIP, 8);
            stamp++;
            set_overwritten(code->offsIP, 8, pc_overwritten);
        } else if ((statement->tag == Ist_Dirty && statement->Ist.Dirty.details->nFxState) ||
                   (may_fault && ir_may_fault(code, statement))) {
            stamp++;
        } else if (statement->tag == Ist_WrTmp) {
            note_reads(statement->Ist.WrTmp.data);
        }
    }
}
