/* Integer instructions that VEX lacks, or whose rarer results it gets wrong. */
#include "guest.h"
#include "ir.h"
#include "mends/mends.h"
#include "mends/thunks.h"

enum { RAX = 0, RCX = 1, RBX = 3 };

static IRExpr *general(UInt number) { return IRExpr_Get(general_offset(number), Ity_I64); }

/* Its arguments are the operand, the other register, the count and the flags. */
static void *shift_thunk(const Encoding *e, UInt size, Bool gives_flags)
{
    enum { RSI = 6, RDI = 7 };
    Thunk thunk = {0};
    THUNK_ADD(&thunk, 0x51, 0x9d, 0x89, 0xd1); /* push %rcx; popf; mov %edx,%ecx */
    thunk_add(&thunk, "\x66", size == 2);
    THUNK_ADD(&thunk, size == 8 ? REX | REX_W : REX);
    thunk_add(&thunk, "\x0f", e->map == MAP_0F);
    THUNK_ADD(&thunk, e->opcode, 0xc0 | (e->map == MAP_0F ? RSI : e->reg % 8) << 3 | RDI);
    thunk_add(&thunk, &e->immediate, e->raw.length - e->raw.immediate_at);
    if (gives_flags)
        THUNK_ADD(&thunk, 0x9c, 0x58); /* pushf; pop %rax */
    else
        THUNK_ADD(&thunk, 0x48, 0x89, 0xf8); /* mov %rdi,%rax */
    return thunk_finish(&thunk);
}

/* rcl and rcr, where VEX changes a flag though the count is 0, and shld and shrd on 16 bits, where
   processors differ once the count is above 16. */
static Bool is_odd_shift(const Encoding *e)
{
    if (e->map == MAP_0F)
        return (e->opcode & 0xf6) == 0xa4 && encoding_operand_size(e, False) == 2;
    return e->map == MAP_PRIMARY && ((e->opcode & 0xfe) == 0xc0 || (e->opcode & 0xfe) == 0xd2) &&
           (e->reg & 6) == 2;
}

static void shift(IRSB *out, const Encoding *e)
{
    UInt size = encoding_operand_size(e, e->map == MAP_PRIMARY);
    IRType type = integerIRTypeOfSize(size);
    Bool is_high_byte = size == 1 && !e->raw.rex && e->rm >= 4;
    Int offset = is_high_byte ? general_offset(e->rm - 4) + 1 : general_offset(e->rm);
    IRExpr *address = e->in_memory ? encoding_address(out, e) : NULL;
    IRExpr *operand = address ? ir_load(out, type, address) : IRExpr_Get(offset, type);
    Bool counts_by_cl = e->raw.immediate_at == e->raw.length;
    IRExpr **args = mkIRExprVec_4(
        ir_bind(out, word_from(operand, size)),
        e->map == MAP_0F ? ir_bind(out, word_from(IRExpr_Get(general_offset(e->reg), type), size)) : ir_constant(0),
        counts_by_cl ? ir_bind(out, word_from(IRExpr_Get(general_offset(RCX), Ity_I8), 1)) : ir_constant(0),
        ir_bind(out, get_flags()));

    /* A double shift's result does not depend on the flags. */
    IRExpr **value_args = mkIRExprVec_4(args[0], args[1], args[2], e->map == MAP_0F ? ir_constant(0) : args[3]);
    IRExpr *value = word_cut_to(mkIRExprCCall(Ity_I64, 0, "shift", shift_thunk(e, size, False), value_args), size);
    if (address)
        addStmtToIRSB(out, IRStmt_Store(Iend_LE, address, value));
    else
        put_general(out, offset, value, size);
    IRExpr *flags = mkIRExprCCall(Ity_I64, 0, "shift_flags", shift_thunk(e, size, True), args);
    put_flags(out, IRExpr_Binop(Iop_And64, flags, ir_constant(ARITHMETIC_FLAGS)));
}

/* bt, bts, btr and btc on a register, for which VEX would overwrite memory below the stack pointer. */
static Bool is_bit_test(const Encoding *e)
{
    return e->map == MAP_0F && (e->opcode & 0xe7) == 0xa3 && !e->in_memory && e->selector < SELECT_F3;
}

static void test_bit(IRSB *out, const Encoding *e)
{
    enum { TEST = 0xa3, SET = 0xab, RESET = 0xb3 };
    UInt size = encoding_operand_size(e, False);
    IRExpr *word = ir_bind(out, word_from(IRExpr_Get(general_offset(e->rm), integerIRTypeOfSize(size)), size));
    IRExpr *place = ir_binary(out, Iop_And8, IRExpr_Get(general_offset(e->reg), Ity_I8),
                              IRExpr_Const(IRConst_U8(8 * size - 1)));
    IRExpr *carry = IRExpr_Binop(Iop_And64, IRExpr_Binop(Iop_Shr64, word, place), ir_constant(1));
    put_flags(out, IRExpr_Binop(Iop_Or64, carry, IRExpr_Binop(Iop_And64, get_flags(), ir_constant(~1ULL))));
    if (e->opcode == TEST)
        return;
    IRExpr *bit = IRExpr_Binop(Iop_Shl64, ir_constant(1), place);
    IRExpr *changed = e->opcode == RESET ? IRExpr_Binop(Iop_And64, word, IRExpr_Unop(Iop_Not64, bit))
                                         : IRExpr_Binop(e->opcode == SET ? Iop_Or64 : Iop_Xor64, word, bit);
    put_general(out, general_offset(e->rm), word_cut_to(changed, size), size);
}

/* rorx, for which VEX miscounts an address that is relative to the instruction, and gives up. */
static Bool rotate_from_memory(IRSB *out, const Encoding *e)
{
    if (e->map != MAP_0F3A || e->opcode != 0xf0 || e->selector != SELECT_F2 || e->is_256 ||
        e->second_source || !e->in_memory)
        return False;
    UInt size = e->is_wide ? 8 : 4, bits = 8 * size, count = e->immediate % bits;
    IRExpr *value = ir_load(out, integerIRTypeOfSize(size), encoding_address(out, e));
    IRExpr *low = IRExpr_Binop(e->is_wide ? Iop_Shr64 : Iop_Shr32, value, IRExpr_Const(IRConst_U8(count)));
    IRExpr *high = IRExpr_Binop(e->is_wide ? Iop_Shl64 : Iop_Shl32, value, IRExpr_Const(IRConst_U8(bits - count)));
    put_general(out, general_offset(e->reg), count ? IRExpr_Binop(e->is_wide ? Iop_Or64 : Iop_Or32, low, high) : value, size);
    return True;
}

enum { READS_RIGHTS = 0x02, READS_LIMIT = 0x03, IS_VALID = 32 };

static ULong describe_segment(ULong opcode, ULong selector)
{
    UInt value = 0;
    Bool is_valid;
    if (opcode == READS_LIMIT)
        __asm__ volatile("lsl %k2, %0" : "+r"(value), "=@ccz"(is_valid) : "r"(selector));
    else
        __asm__ volatile("lar %k2, %0" : "+r"(value), "=@ccz"(is_valid) : "r"(selector));
    return (ULong)is_valid << IS_VALID | value;
}

/* lsl and lar. Their answers are the machine's, so the helper has a name that unpredictable.c knows. */
static void ask_about_segment(IRSB *out, const Encoding *e)
{
    enum { ZERO_FLAG_BIT = 6 };
    UInt size = encoding_operand_size(e, False);
    IRExpr *selector = e->in_memory ? ir_load(out, Ity_I16, encoding_address(out, e))
                                    : IRExpr_Get(general_offset(e->rm), Ity_I16);
    IRExpr *answer = ir_call_for_result(out, "describe_SEGMENT", describe_segment,
                                        mkIRExprVec_2(ir_constant(e->opcode), ir_bind(out, word_from(selector, 2))));
    IRExpr *is_valid = ir_binary(out, Iop_CmpLE64U, ir_constant(1ULL << IS_VALID), answer);
    IRExpr *value = ir_binary(out, Iop_And64, answer, ir_constant(size == 2 ? 0xffff : 0xffffffff));
    IRExpr *kept = IRExpr_Binop(Iop_And64, general(e->reg), ir_constant(size == 2 ? ~0xffffULL : 0));
    ir_put(out, general_offset(e->reg), IRExpr_ITE(is_valid, IRExpr_Binop(Iop_Or64, kept, value), general(e->reg)));
    IRExpr *others = IRExpr_Binop(Iop_And64, get_flags(), ir_constant(~(1ULL << ZERO_FLAG_BIT)));
    put_flags(out, IRExpr_Binop(Iop_Or64, others, IRExpr_ITE(is_valid, ir_constant(1 << ZERO_FLAG_BIT), ir_constant(0))));
}

Bool integer_translate(IRSB *out, const Encoding *e)
{
    enum { LEA = 0x8d, XLAT = 0xd7 };
    if (e->is_avx)
        return rotate_from_memory(out, e);
    if (is_odd_shift(e)) {
        shift(out, e);
    } else if (e->map == MAP_0F && (e->opcode == READS_LIMIT || e->opcode == READS_RIGHTS)) {
        ask_about_segment(out, e);
    } else if (is_bit_test(e)) {
        test_bit(out, e);
    } else if (e->map == MAP_PRIMARY && e->opcode == LEA && e->in_memory && encoding_operand_size(e, False) == 2) {
        ir_put(out, general_offset(e->reg), word_cut_to(encoding_offset(e), 2));
    } else if (e->map == MAP_PRIMARY && e->opcode == XLAT && !e->raw.prefixes) {
        IRExpr *index = word_from(IRExpr_Get(general_offset(RAX), Ity_I8), 1);
        ir_put(out, general_offset(RAX), ir_load(out, Ity_I8, IRExpr_Binop(Iop_Add64, general(RBX), index)));
    } else {
        return False;
    }
    return True;
}

/* The register keeps all its bits if the instruction leaves this condition. */
static void keep_register_if(IRSB *code, Int first, UInt number, UInt condition)
{
    IRTemp old = newIRTemp(code->tyenv, Ity_I64);
    insert_statement(code, first, IRStmt_WrTmp(old, general(number)));
    IRStmt *put_pc = code->stmts[--code->stmts_used]; /* which must stay the last */
    ir_put(code, general_offset(number),
           IRExpr_ITE(get_condition(code, condition), IRExpr_RdTmp(old), general(number)));
    addStmtToIRSB(code, put_pc);
}

/* VEX writes a register's old 32 bits back, and so clears its upper half, where the processor
   writes nothing: in bsf and bsr of zero, and in cmpxchg. */
void upper_halves_mend(IRSB *code, Int first, const Encoding *e)
{
    if (e->is_avx || e->map != MAP_0F || encoding_operand_size(e, False) != 4)
        return;
    if ((e->opcode == 0xbc || e->opcode == 0xbd) && e->selector != SELECT_F3)
        keep_register_if(code, first, e->reg, CONDITION_EQUAL);
    if (e->opcode != 0xb1 || (!e->in_memory && e->rm == RAX))
        return;
    keep_register_if(code, first, RAX, CONDITION_EQUAL);
    if (!e->in_memory)
        keep_register_if(code, first, e->rm, CONDITION_UNEQUAL);
}

/* A shift by 0 keeps the flags, but VEX clears the field that holds an earlier carry. No shift reads it. */
void kept_flags_mend(IRSB *code, Int first)
{
    Bool may_keep_flags = False;
    for (Int i = first; i < code->stmts_used; i++) {
        const IRStmt *put = code->stmts[i];
        if (put->tag != Ist_Put)
            continue;
        if (put->Ist.Put.offset == GUEST_OFFSET(guest_CC_OP))
            may_keep_flags = put->Ist.Put.data->tag == Iex_ITE;
        if (may_keep_flags && put->Ist.Put.offset == GUEST_OFFSET(guest_CC_NDEP) && put->Ist.Put.data->tag == Iex_Const)
            code->stmts[i] = IRStmt_NoOp();
    }
}

void pushed_flags_mend(IRSB *code, Int first, const Encoding *e)
{
    enum { PUSHF = 0x9c };
    for (Int i = first; e->map == MAP_PRIMARY && e->opcode == PUSHF && i < code->stmts_used; i++) {
        IRStmt *store = code->stmts[i];
        if (store->tag == Ist_Store)
            store->Ist.Store.data = IRExpr_Binop(Iop_Or64, store->Ist.Store.data, ir_constant(EFLAGS_ALWAYS_SET));
    }
}
