/* String instructions that VEX has only with some prefixes or constants. */
#include "guest.h"
#include "ir.h"
#include "mends/mends.h"
#include "mends/thunks.h"

enum { RAX = 0, RCX = 1, RDX = 2, RSI = 6, RDI = 7 };
enum { MOVS = 0xa4, CMPS = 0xa6, STOS = 0xaa, LODS = 0xac };

static IRExpr *general(IRSB *out, UInt number) { return ir_bind(out, IRExpr_Get(general_offset(number), Ity_I64)); }

static void advance(IRSB *out, UInt number, UInt size)
{
    IRExpr *step = IRExpr_Binop(Iop_Mul64, IRExpr_Get(GUEST_OFFSET(guest_DFLAG), Ity_I64), ir_constant(size));
    ir_put(out, general_offset(number), IRExpr_Binop(Iop_Add64, general(out, number), step));
}

static void go_on_if(IRSB *out, const Encoding *e, IRExpr *condition)
{
    addStmtToIRSB(out, IRStmt_Exit(condition, Ijk_Boring, IRConst_U64(e->next), GUEST_OFFSET(guest_RIP)));
}

static Bool is_missing(const Encoding *e, UInt kind)
{
    if (e->is_avx || e->map != MAP_PRIMARY || e->raw.prefixes & (PREFIX_67 | PREFIX_FS | PREFIX_GS))
        return False;
    return kind == CMPS   ? e->selector != SELECT_F3
           : kind == LODS ? e->selector >= SELECT_F3
                          : (kind == MOVS || kind == STOS) && e->selector == SELECT_F2;
}

Bool string_translate(IRSB *out, const Encoding *e)
{
    UInt kind = e->opcode & 0xfe, size = encoding_operand_size(e, True);
    if (!is_missing(e, kind))
        return False;
    IRType type = integerIRTypeOfSize(size);
    Bool repeats = e->selector >= SELECT_F3;
    if (repeats)
        go_on_if(out, e, IRExpr_Binop(Iop_CmpEQ64, general(out, RCX), ir_constant(0)));

    IRExpr *value = kind == STOS ? IRExpr_Get(general_offset(RAX), type) : ir_load(out, type, general(out, RSI));
    if (kind == LODS)
        put_general(out, general_offset(RAX), value, size);
    else if (kind == CMPS)
        put_comparison(out, value, ir_load(out, type, general(out, RDI)), size);
    else
        addStmtToIRSB(out, IRStmt_Store(Iend_LE, general(out, RDI), value));
    if (kind != STOS)
        advance(out, RSI, size);
    if (kind != LODS)
        advance(out, RDI, size);

    if (repeats)
        ir_put(out, general_offset(RCX), IRExpr_Binop(Iop_Sub64, general(out, RCX), ir_constant(1)));
    if (repeats && kind == CMPS)
        go_on_if(out, e, get_condition(out, CONDITION_EQUAL));
    return True;
}

static Bool gives_index(const Encoding *e) { return e->opcode & 1; }

static void add_vector_move(Thunk *thunk, UChar opcode, UInt number, Int offset)
{
    THUNK_ADD(thunk, 0x0f, opcode, 0x80 | number << 3 | RDI); /* movups, at offset(%rdi) */
    thunk_add(thunk, &offset, sizeof offset);
}

/* Its arguments are the GuestState and the two lengths. It returns the index above the flags. */
static void *comparison_thunk(const Encoding *e, Int second_operand)
{
    enum { LOAD = 0x10, STORE = 0x11 };
    Thunk thunk = {0};
    add_vector_move(&thunk, LOAD, 1, vector_offset(e->reg));
    add_vector_move(&thunk, LOAD, 2, second_operand);
    THUNK_ADD(&thunk, 0x48, 0x89, 0xf0); /* mov %rsi,%rax */
    THUNK_ADD(&thunk, 0x66, e->is_wide ? REX | REX_W : REX, 0x0f, 0x3a, e->opcode, 0xca, e->immediate);
    if (!gives_index(e))
        add_vector_move(&thunk, STORE, 0, vector_offset(0));
    THUNK_ADD(&thunk, 0x9c, 0x58);                         /* pushf; pop %rax */
    THUNK_ADD(&thunk, 0x48, 0xc1, 0xe1, 32, 0x48, 0x09, 0xc8); /* shl $32,%rcx; or %rcx,%rax */
    return thunk_finish(&thunk);
}

static void declare(IRDirty *call, IREffect effect, Int offset)
{
    __typeof__(&call->fxState[0]) entry = &call->fxState[call->nFxState++];
    VG_(memset)(entry, 0, sizeof *entry);
    entry->fx = effect;
    entry->offset = offset;
    entry->size = 16;
}

/* pcmpistri and its kin. The one that the C library's `strlen` uses stays VEX's, which makes it from
   plain operations that the detectors can follow. */
Bool string_comparison_translate(IRSB *out, const Encoding *e)
{
    if (e->map != MAP_0F3A || (e->opcode & 0xfc) != 0x60 || e->selector != SELECT_66 || e->is_256 ||
        e->second_source || (e->opcode == 0x63 && e->immediate == 0x3a && !e->is_wide))
        return False;
    Int second_operand = e->in_memory ? GUEST_OFFSET(guest_YMM16) : vector_offset(e->rm);
    if (e->in_memory)
        ir_put(out, second_operand, ir_load(out, Ity_V128, encoding_address(out, e)));

    Bool has_lengths = e->opcode < 0x62;
    IRTemp result = newIRTemp(out->tyenv, Ity_I64);
    IRDirty *call = unsafeIRDirty_1_N(result, 0, "compare_strings", comparison_thunk(e, second_operand),
                                      mkIRExprVec_3(IRExpr_GSPTR(), has_lengths ? general(out, RAX) : ir_constant(0),
                                                    has_lengths ? general(out, RDX) : ir_constant(0)));
    declare(call, Ifx_Read, vector_offset(e->reg));
    declare(call, Ifx_Read, second_operand);
    if (!gives_index(e))
        declare(call, Ifx_Write, vector_offset(0));
    addStmtToIRSB(out, IRStmt_Dirty(call));

    if (gives_index(e))
        put_general(out, general_offset(RCX), IRExpr_Unop(Iop_64HIto32, IRExpr_RdTmp(result)), 4);
    else if (e->is_avx)
        ir_put(out, vector_offset(0) + 16, IRExpr_Const(IRConst_V128(0)));
    put_flags(out, IRExpr_Binop(Iop_And64, IRExpr_RdTmp(result), ir_constant(ARITHMETIC_FLAGS)));
    return True;
}
