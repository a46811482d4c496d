#include "mends/mends.h"

static Bool becomes(Instruction *i, UInt map, UInt opcode)
{
    i->map = map;
    i->opcode = opcode;
    return True;
}

/* A move between registers, written as a store. */
static Bool becomes_load(Instruction *i, UInt opcode)
{
    i->modrm = 0xc0 | (i->modrm & 7) << 3 | modrm_reg(i);
    i->rex = (i->rex & REX_R ? REX_B : 0) | (i->rex & REX_B ? REX_R : 0);
    return becomes(i, MAP_0F, opcode);
}

static Bool ignores_width(Instruction *i, const Encoding *e)
{
    i->rex &= ~REX_W;
    return e->is_wide && e->selector == SELECT_66 && !e->is_256 && (e->opcode == 0x20 || !e->second_source);
}

static Bool change_primary(Instruction *i, const Encoding *e)
{
    enum { MOVE = 0x8b, EXCHANGE = 0x87 };
    Bool is_short = encoding_operand_size(e, False) == 2;
    if (e->selector >= SELECT_F3)
        return False;
    switch (i->opcode) {
    case 0x63: /* movsxd that widens nothing */
        return !e->is_wide && becomes(i, MAP_PRIMARY, MOVE);
    case 0x90 ... 0x97: /* xchg with ax, where VEX clears the rest of both registers */
        i->modrm = 0xc0 | (i->opcode & 7);
        i->modrm_at = i->length - 1;
        i->rex &= REX_B;
        return is_short && (i->opcode & 7 || i->rex) && becomes(i, MAP_PRIMARY, EXCHANGE);
    case 0xf6: /* the second encoding of test */
    case 0xf7:
        i->modrm &= ~0x38;
        return e->reg % 8 == 1;
    default:
        return False;
    }
}

static Bool change_escaped(Instruction *i, const Encoding *e)
{
    enum { MOVE = 0x8b };
    Bool is_plain_move = !e->in_memory && !e->second_source && !e->is_256;
    switch (i->opcode) {
    case 0x11: /* movups and movss */
        return is_plain_move && !e->is_avx && becomes_load(i, 0x10);
    case 0x7f: /* movdqu */
        return is_plain_move && e->selector == SELECT_F3 && becomes_load(i, 0x6f);
    case 0xd6: /* movq */
        i->prefixes = PREFIX_F3;
        return is_plain_move && e->selector == SELECT_66 && becomes_load(i, 0x7e);
    case 0xb7: /* movzx and movsx that widen nothing */
    case 0xbf:
        return !e->is_avx && !e->is_wide && e->selector == SELECT_66 && becomes(i, MAP_PRIMARY, MOVE);
    case 0xc5: /* pextrw */
        return !e->in_memory && ignores_width(i, e);
    case 0xe7: /* movntq, for which VEX does not switch to MMX */
        i->rex &= ~REX_W;
        return e->in_memory && !e->is_avx && !e->selector && becomes(i, MAP_0F, 0x7f);
    default:
        return False;
    }
}

/* The hints for lock elision, which change nothing. */
static Bool drops_elision(Instruction *i, const Encoding *e)
{
    Bool exchanges_or_stores = i->map == MAP_PRIMARY && ((i->opcode >= 0x86 && i->opcode <= 0x89) ||
                                                         (i->opcode & 0xfe) == 0xc6);
    Bool has_hint = e->selector >= SELECT_F3 && e->in_memory && !e->is_avx && i->map <= MAP_0F &&
                    (i->prefixes & PREFIX_LOCK || exchanges_or_stores);
    if (has_hint)
        i->prefixes &= ~(PREFIX_F2 | PREFIX_F3);
    return has_hint;
}

static Bool change(Instruction *i, const Encoding *e)
{
    if (drops_elision(i, e))
        return True;
    if (i->prefixes & PREFIX_LOCK)
        return False;
    Bool moves_one_lane = i->opcode == 0x14 || i->opcode == 0x15 || i->opcode == 0x20;
    return i->map == MAP_PRIMARY ? change_primary(i, e)
           : i->map == MAP_0F    ? change_escaped(i, e)
                                 : i->map == MAP_0F3A && moves_one_lane && ignores_width(i, e);
}

static UChar *write_prefixes(UChar *at, const Instruction *i)
{
    static const UChar bytes[] = {0x66, 0xf3, 0xf2, 0x67, 0xf0, 0x64, 0x65}; /* in the order of Prefix */
    Bool is_avx = i->encoding != ENCODING_LEGACY;
    for (UInt bit = is_avx ? 3 : 0; bit < sizeof bytes; bit++)
        if (i->prefixes >> bit & 1)
            *at++ = bytes[bit];
    if (is_avx) {
        *at++ = 0xc4;
        *at++ = (~i->rex & 7) << 5 | i->map;
        *at++ = (~i->vvvv & 15) << 3 | (i->prefixes & PREFIX_F3 ? SELECT_F3 : SELECT_66);
        return at;
    }
    if (i->rex)
        *at++ = REX | i->rex;
    if (i->map != MAP_PRIMARY)
        *at++ = 0x0f;
    if (i->map == MAP_0F3A)
        *at++ = 0x3a;
    return at;
}

UInt alias_of(const Encoding *e, UChar alias[2 * LONGEST_INSTRUCTION])
{
    Instruction changed = e->raw;
    if (!change(&changed, e))
        return 0;
    UChar *at = write_prefixes(alias, &changed);
    *at++ = changed.opcode;
    *at++ = changed.modrm;
    UInt rest = changed.length - changed.modrm_at - 1;
    VG_(memcpy)(at, changed.bytes + changed.modrm_at + 1, rest);
    return at + rest - alias;
}
