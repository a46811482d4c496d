#include "float/encoding.h"

#include "guest.h"
#include "ir.h"

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, LONGEST_INSTRUCTION = 15 };
enum { HAS_SIB = 4, NO_INDEX = 4, NO_BASE = 5 };

static UChar next(Encoding *e) { return e->code[e->length++]; }

static Bool take_prefix(Encoding *e, UChar byte)
{
    if ((byte & 0xf0) == 0x40) {
        e->rex = byte;
        return True;
    }
    switch (byte) {
    case 0x66: e->has_short_operand = True; break;
    case 0x67: e->has_short_address = True; break;
    case 0xf0: e->is_locked = True; break;
    case 0xf2: e->prefix = PREFIX_F2; break;
    case 0xf3: e->prefix = PREFIX_F3; break;
    case 0x64: e->segment = GUEST_OFFSET(guest_FS_CONST); break;
    case 0x65: e->segment = GUEST_OFFSET(guest_GS_CONST); break;
    case 0x26: case 0x2e: case 0x36: case 0x3e: break;
    default: return False;
    }
    e->rex = 0; /* it counts only just before the opcode */
    return True;
}

static void read_avx(Encoding *e, Bool is_long)
{
    UChar byte = next(e);
    e->is_avx = True;
    e->rex = ~byte >> 5 & (is_long ? REX_R | REX_X | REX_B : REX_R);
    e->map = is_long ? byte & 0x1f : MAP_0F;
    if (is_long) {
        byte = next(e);
        e->rex |= byte & 0x80 ? REX_W : 0;
    }
    e->second_source = ~byte >> 3 & 0xf;
    e->is_256 = byte >> 2 & 1;
    e->prefix = byte & 3;
    e->opcode = next(e);
}

void encoding_read(Encoding *e, const UChar *code, Addr pc)
{
    *e = (Encoding){.code = code, .pc = pc};
    do
        e->opcode = next(e);
    while (e->length < LONGEST_INSTRUCTION && take_prefix(e, e->opcode));
    if (!e->prefix && e->has_short_operand)
        e->prefix = PREFIX_66;

    if ((e->opcode == 0xc4 || e->opcode == 0xc5) && !e->prefix && !e->rex) {
        read_avx(e, e->opcode == 0xc4);
    } else if (e->opcode == 0x0f) {
        e->opcode = next(e);
        e->map = e->opcode == 0x38 ? MAP_0F38 : e->opcode == 0x3a ? MAP_0F3A : MAP_0F;
        if (e->map != MAP_0F)
            e->opcode = next(e);
    }
    e->is_wide = (e->rex & REX_W) != 0;
}

static UInt base_field(const Encoding *e)
{
    return ((e->modrm & 7) == HAS_SIB ? e->sib : e->modrm) & 7;
}

static Bool lacks_base(const Encoding *e) { return e->modrm >> 6 == 0 && base_field(e) == NO_BASE; }

void encoding_read_operands(Encoding *e, Bool has_immediate)
{
    e->modrm = next(e);
    e->reg = (e->modrm >> 3 & 7) | (e->rex & REX_R ? 8 : 0);
    e->rm = (e->modrm & 7) | (e->rex & REX_B ? 8 : 0);
    e->in_memory = e->modrm >> 6 != 3;
    if (e->in_memory && (e->modrm & 7) == HAS_SIB)
        e->sib = next(e);
    if (e->modrm >> 6 == 1) {
        e->displacement = (Char)next(e);
    } else if (e->modrm >> 6 == 2 || lacks_base(e)) {
        VG_(memcpy)(&e->displacement, e->code + e->length, 4);
        e->length += 4;
    }
    if (has_immediate)
        e->immediate = next(e);
}

Int encoding_register_offset(UInt number) { return GUEST_OFFSET(guest_RAX) + 8 * number; }

static IRExpr *general(UInt field, Bool is_high)
{
    return IRExpr_Get(encoding_register_offset(field + 8 * is_high), Ity_I64);
}

IRExpr *encoding_address(IRSB *out, const Encoding *e)
{
    Bool has_sib = (e->modrm & 7) == HAS_SIB;
    UInt index = e->sib >> 3 & 7;
    IRExpr *address = lacks_base(e) ? ir_constant(has_sib ? 0 : e->pc + e->length)
                                    : general(base_field(e), e->rex & REX_B);
    if (has_sib && (index != NO_INDEX || e->rex & REX_X))
        address = IRExpr_Binop(Iop_Add64, address,
                               IRExpr_Binop(Iop_Shl64, general(index, (e->rex & REX_X) != 0),
                                            IRExpr_Const(IRConst_U8(e->sib >> 6))));
    address = IRExpr_Binop(Iop_Add64, address, ir_constant((Long)e->displacement));
    if (e->has_short_address)
        address = IRExpr_Unop(Iop_32Uto64, IRExpr_Unop(Iop_64to32, address));
    if (e->segment)
        address = IRExpr_Binop(Iop_Add64, address, IRExpr_Get(e->segment, Ity_I64));
    return ir_bind(out, address);
}
