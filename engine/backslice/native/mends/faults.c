/* Faults that VEX leaves out. Only code that has not run before needs them: a replay finds its
   faults in the log. */
#include "guest.h"
#include "ir.h"
#include "mends/mends.h"
#include "record/limits.h"

/* All SSE instructions with 16 bytes in memory do, but for unaligned moves and string comparisons. */
static Bool needs_alignment(const Encoding *e)
{
    UInt op = e->opcode;
    Selector selector = e->selector;
    Bool is_packed = selector < SELECT_F3, is_66 = selector == SELECT_66;
    if (e->is_avx || !e->in_memory)
        return False;
    if (e->map == MAP_0F38)
        return is_66 && op < 0xf0 && !(op >= 0x20 && op <= 0x25) && !(op >= 0x30 && op <= 0x35);
    if (e->map == MAP_0F3A)
        return is_66 && op != 0x0a && op != 0x0b && (op < 0x14 || op > 0x22) && (op & 0xfc) != 0x60;
    switch (e->map == MAP_0F ? op : 0) {
    case 0x12:
    case 0x16:
        return selector == SELECT_F3;
    case 0x14 ... 0x15:
    case 0x51 ... 0x59:
    case 0x5c ... 0x5f:
    case 0xc2:
    case 0xc6:
        return is_packed;
    case 0x5b:
    case 0x7c ... 0x7d:
    case 0xd0:
        return True;
    case 0x70:
        return selector != SELECT_NONE;
    case 0xe6:
        return selector != SELECT_F3;
    case 0x2c ... 0x2d:
    case 0x5a:
    case 0x60 ... 0x6d:
    case 0x74 ... 0x76:
    case 0xd1 ... 0xd5:
    case 0xd8 ... 0xe5:
    case 0xe7 ... 0xfe:
        return is_66;
    default:
        return False;
    }
}

static Bool checks_alignment(const IRSB *code, Int first)
{
    for (Int i = first; i < code->stmts_used; i++)
        if (code->stmts[i]->tag == Ist_Exit)
            return True;
    return False;
}

static void check_alignment(IRSB *code, Int first, const Encoding *e)
{
    IRExpr *low_bits = IRExpr_Binop(Iop_And64, encoding_offset(e), ir_constant(15));
    insert_statement(code, first, IRStmt_Exit(IRExpr_Binop(Iop_CmpNE64, low_bits, ir_constant(0)), Ijk_SigSEGV,
                                              IRConst_U64(e->pc), GUEST_OFFSET(guest_RIP)));
}

/* VEX divides 8 and 16 bits as 32, where a quotient that is too large still fits. Such a division is
   made again, by zero. */
static void check_quotient(IRStmt *statement, UInt size)
{
    IRExpr *division = statement->Ist.WrTmp.data;
    IROp op = division->Iex.Binop.op;
    IRExpr *quotient = IRExpr_Unop(Iop_64to32, deepCopyIRExpr(division));
    if (op == Iop_DivModS64to32)
        quotient = IRExpr_Binop(Iop_Add32, quotient, IRExpr_Const(IRConst_U32(1 << (8 * size - 1))));
    IRExpr *fits = IRExpr_Binop(Iop_CmpLT32U, quotient, IRExpr_Const(IRConst_U32(1 << 8 * size)));
    division->Iex.Binop.arg2 = IRExpr_Binop(Iop_And32, division->Iex.Binop.arg2, IRExpr_Unop(Iop_1Sto32, fits));
}

Bool is_privileged(const Encoding *e)
{
    enum { BREAKPOINT = 3, OLD_SYSTEM_CALL = 0x80 };
    if (e->is_avx || e->raw.prefixes & PREFIX_LOCK)
        return False;
    switch (e->map << 8 | e->opcode) {
    case 0xcd: /* int */
        return e->immediate != BREAKPOINT && e->immediate != OLD_SYSTEM_CALL;
    case 0x6c ... 0x6f: /* strings through ports */
    case 0xf4:          /* hlt, which C libraries use to crash */
    case 0xfa ... 0xfb: /* cli and sti */
    case 0x106 ... 0x109:
    case 0x120 ... 0x123:
    case 0x130:
    case 0x132:
        return True;
    default:
        return False;
    }
}

static void note_trap_flag(ULong pc) { limit_met(LIMIT_TRAP_FLAG, pc); }

static void check_popped_flags(IRSB *code, Int first, const Encoding *e)
{
    IRExpr *popped = IRExpr_Load(Iend_LE, Ity_I16, IRExpr_Get(GUEST_OFFSET(guest_RSP), Ity_I64));
    IRExpr *flag = IRExpr_Binop(Iop_And64, IRExpr_Unop(Iop_16Uto64, popped), ir_constant(EFLAGS_TRAP));
    IRDirty *call = unsafeIRDirty_0_N(0, "note_trap_flag", note_trap_flag, mkIRExprVec_1(ir_constant(e->pc)));
    call->guard = IRExpr_Binop(Iop_CmpNE64, flag, ir_constant(0));
    insert_statement(code, first, IRStmt_Dirty(call));
}

/* `hlt` is the C library's last resort. VEX would raise SIGILL. */
Bool privileged_translate(IRSB *out, const Encoding *e)
{
    enum { HLT = 0xf4, CLI = 0xfa, STI = 0xfb };
    Bool is_privileged = e->map == MAP_PRIMARY && (e->opcode == HLT || e->opcode == CLI || e->opcode == STI);
    if (is_privileged)
        addStmtToIRSB(out, IRStmt_Exit(IRExpr_Const(IRConst_U1(True)), Ijk_SigSEGV, IRConst_U64(e->pc),
                                       GUEST_OFFSET(guest_RIP)));
    return is_privileged;
}

void faults_mend(IRSB *code, Int first, const Encoding *e)
{
    enum { POPF = 0x9d };
    if (e->map == MAP_PRIMARY && e->opcode == POPF)
        check_popped_flags(code, first, e);
    if (needs_alignment(e) && !checks_alignment(code, first))
        check_alignment(code, first, e);
    UInt size = encoding_operand_size(e, True);
    if (e->map != MAP_PRIMARY || (e->opcode & 0xfe) != 0xf6 || size > 2)
        return;
    for (Int i = first; i < code->stmts_used; i++) {
        IRStmt *statement = code->stmts[i];
        const IRExpr *value = statement->tag == Ist_WrTmp ? statement->Ist.WrTmp.data : NULL;
        if (value && value->tag == Iex_Binop &&
            (value->Iex.Binop.op == Iop_DivModU64to32 || value->Iex.Binop.op == Iop_DivModS64to32))
            check_quotient(statement, size);
    }
}
