#include "mends/encoding.h"

#include "guest.h"
#include "ir.h"

static UInt extended(UInt field, const Instruction *raw, UInt rex_bit)
{
    return (field & 7) | (raw->rex & rex_bit ? 8 : 0);
}

Bool encoding_read(Encoding *e, const UChar *code, Addr pc)
{
    Instruction raw;
    if (!decode(code, LONGEST_INSTRUCTION, &raw) || raw.encoding > ENCODING_VEX3)
        return False;
    *e = (Encoding){.raw = raw,
                    .pc = pc,
                    .next = pc + raw.length,
                    .map = raw.map,
                    .selector = raw.prefixes & PREFIX_F2   ? SELECT_F2
                                : raw.prefixes & PREFIX_F3 ? SELECT_F3
                                : raw.prefixes & PREFIX_66 ? SELECT_66
                                                           : SELECT_NONE,
                    .opcode = raw.opcode,
                    .modrm = raw.modrm,
                    .immediate = raw.immediate_at < raw.length ? code[raw.immediate_at] : 0,
                    .reg = extended(raw.modrm >> 3, &raw, REX_R),
                    .rm = extended(raw.modrm, &raw, REX_B),
                    .second_source = raw.vvvv,
                    .is_avx = raw.encoding != ENCODING_LEGACY,
                    .is_wide = (raw.rex & REX_W) != 0,
                    .is_256 = raw.is_256_bits,
                    .in_memory = has_memory_operand(&raw)};
    return True;
}

UInt encoding_operand_size(const Encoding *e, Bool may_be_byte)
{
    return may_be_byte && e->opcode % 2 == 0 ? 1 : e->is_wide ? 8 : e->raw.prefixes & PREFIX_66 ? 2 : 4;
}

Int general_offset(UInt number) { return GUEST_OFFSET(guest_RAX) + 8 * number; }
Int vector_offset(UInt number) { return GUEST_OFFSET(guest_YMM0) + 32 * number; }

static IRExpr *general(UInt number) { return IRExpr_Get(general_offset(number), Ity_I64); }

IRExpr *encoding_offset(const Encoding *e)
{
    enum { HAS_SIB = 4, NO_INDEX = 4, NO_BASE = 5 };
    const Instruction *raw = &e->raw;
    const UChar *rest = raw->bytes + raw->modrm_at + 1;
    Bool has_sib = e->rm % 8 == HAS_SIB;
    UInt sib = has_sib ? *rest++ : 0, index = extended(sib >> 3, raw, REX_X);
    UInt base = has_sib ? extended(sib, raw, REX_B) : e->rm;
    IRExpr *sum = e->modrm >> 6 == 0 && base % 8 == NO_BASE ? ir_constant(has_sib ? 0 : e->next) : general(base);
    if (has_sib && index != NO_INDEX)
        sum = IRExpr_Binop(Iop_Add64, sum,
                           IRExpr_Binop(Iop_Shl64, general(index), IRExpr_Const(IRConst_U8(sib >> 6))));
    UInt size = raw->bytes + raw->immediate_at - rest;
    if (size)
        sum = IRExpr_Binop(Iop_Add64, sum, ir_constant(size == 1 ? *(const Char *)rest : *(const Int *)rest));
    return raw->prefixes & PREFIX_67 ? word_from(word_cut_to(sum, 4), 4) : sum;
}

IRExpr *encoding_address(IRSB *out, const Encoding *e)
{
    IRExpr *address = encoding_offset(e);
    Int base = e->raw.prefixes & PREFIX_FS ? GUEST_OFFSET(guest_FS_CONST) : GUEST_OFFSET(guest_GS_CONST);
    if (e->raw.prefixes & (PREFIX_FS | PREFIX_GS))
        address = IRExpr_Binop(Iop_Add64, address, IRExpr_Get(base, Ity_I64));
    return ir_bind(out, address);
}

IRExpr *word_from(IRExpr *value, UInt size)
{
    return size == 8 ? value : IRExpr_Unop(size == 4 ? Iop_32Uto64 : size == 2 ? Iop_16Uto64 : Iop_8Uto64, value);
}

IRExpr *word_cut_to(IRExpr *word, UInt size)
{
    return size == 8 ? word : IRExpr_Unop(size == 4 ? Iop_64to32 : size == 2 ? Iop_64to16 : Iop_64to8, word);
}

void put_general(IRSB *out, Int offset, IRExpr *value, UInt size)
{
    ir_put(out, offset, size == 4 ? word_from(value, 4) : value);
}

/* VEX keeps the operation that last set the flags, and its operands. */
#define FLAG_FIELDS \
    IRExpr_Get(GUEST_OFFSET(guest_CC_OP), Ity_I64), IRExpr_Get(GUEST_OFFSET(guest_CC_DEP1), Ity_I64), \
    IRExpr_Get(GUEST_OFFSET(guest_CC_DEP2), Ity_I64), IRExpr_Get(GUEST_OFFSET(guest_CC_NDEP), Ity_I64)
enum { FLAGS_COPIED = 0, FLAGS_OF_BYTE_SUBTRACTION = 5 };

/* VEX insists that all calls of a helper mark the same arguments: all but the two operands. */
static IRExpr *flag_helper(const HChar *name, void *helper, IRExpr **args, UInt first_operand)
{
    IRExpr *call = mkIRExprCCall(Ity_I64, 0, name, helper, args);
    call->Iex.CCall.cee->mcx_mask = ((1 << first_operand) - 1) | 4 << first_operand;
    return call;
}

IRExpr *get_condition(IRSB *out, UInt condition)
{
    IRExpr *call = flag_helper("amd64g_calculate_condition", amd64g_calculate_condition,
                               mkIRExprVec_5(ir_constant(condition), FLAG_FIELDS), 2);
    return ir_bind(out, IRExpr_Unop(Iop_64to1, call));
}

IRExpr *get_flags(void)
{
    return flag_helper("amd64g_calculate_rflags_all", amd64g_calculate_rflags_all, mkIRExprVec_4(FLAG_FIELDS), 1);
}

static void put_flag_fields(IRSB *out, UInt operation, IRExpr *left, IRExpr *right)
{
    /* First, because a value is computed where it is used, and that may trap. */
    ir_put(out, GUEST_OFFSET(guest_CC_DEP1), left);
    ir_put(out, GUEST_OFFSET(guest_CC_DEP2), right);
    ir_put(out, GUEST_OFFSET(guest_CC_OP), ir_constant(operation));
    ir_put(out, GUEST_OFFSET(guest_CC_NDEP), ir_constant(0));
}

void put_flags(IRSB *out, IRExpr *flags) { put_flag_fields(out, FLAGS_COPIED, flags, ir_constant(0)); }

void put_comparison(IRSB *out, IRExpr *left, IRExpr *right, UInt size)
{
    put_flag_fields(out, FLAGS_OF_BYTE_SUBTRACTION + __builtin_ctz(size), word_from(left, size),
                    word_from(right, size));
}
