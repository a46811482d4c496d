#include "cache/classify.h"

#include "protocol.h"

static Bool is_string_operation(const Instruction *i)
{
    return i->map == MAP_PRIMARY && i->opcode >= 0xa4 && i->opcode <= 0xaf && (i->opcode & 0xfe) != 0xa8;
}

static Bool is_x87(const Instruction *i) { return i->map == MAP_PRIMARY && (i->opcode & 0xf8) == 0xd8; }

/* Valgrind's client requests start with these rotations, and VEX counts one as one instruction. */
static Bool may_start_client_request(const Instruction *i)
{
    return i->length == 4 && *(const UInt *)i->bytes == 0x03c7c148;
}

static Kind classify_string_operation(const Instruction *i)
{
    Bool compares = (i->opcode & 0xf6) == 0xa6;
    if (!i->prefixes || i->prefixes == PREFIX_66)
        return KIND_PLAIN;
    UInt repeat = i->prefixes & ~PREFIX_66;
    return repeat == PREFIX_F3 || (repeat == PREFIX_F2 && compares) ? KIND_REPEAT : KIND_ON_VEX;
}

static Kind classify_primary(const Instruction *i)
{
    UInt reg = modrm_reg(i);
    switch (i->opcode) {
    case 0x70 ... 0x7f:
        return KIND_BRANCH;
    case 0xe0 ... 0xe3:
        return KIND_COUNT_BRANCH;
    case 0xe8:
        return KIND_CALL;
    case 0xe9:
    case 0xeb:
        return KIND_JUMP;
    case 0xc2:
    case 0xc3:
        return KIND_RETURN;
    case 0xff:
        return reg == 2 ? KIND_INDIRECT_CALL
               : reg == 4 ? KIND_INDIRECT_JUMP
               : reg < 2 || reg == 6 ? KIND_PLAIN : KIND_ON_VEX;
    case 0x90:
        return i->prefixes & PREFIX_F3 ? KIND_PAUSE : KIND_PLAIN;
    case 0xc1:
        return may_start_client_request(i) ? KIND_ON_VEX : KIND_PLAIN;
    case 0xc6: /* xabort, xbegin */
    case 0xc7:
        return reg ? KIND_ON_VEX : KIND_PLAIN;
    case 0xd9: /* the x87 environment, which holds the address of the latest instruction */
    case 0xdd:
        return has_memory_operand(i) && (reg == 4 || reg == 6) ? KIND_ON_VEX : KIND_PLAIN;
    case 0x6c ... 0x6f: /* ports */
    case 0xe4 ... 0xe7:
    case 0xec ... 0xef:
    case 0x8c: /* segment registers */
    case 0x8e:
    case 0x9c: /* flags as data */
    case 0x9d:
    case 0x9f:
    case 0xc8: /* enter */
    case 0xca ... 0xcf: /* far returns and interrupts */
    case 0xf1:
    case 0xf4:
    case 0xfa:
    case 0xfb:
        return KIND_ON_VEX;
    default:
        return is_string_operation(i) ? classify_string_operation(i) : KIND_PLAIN;
    }
}

static Kind classify_escaped(const Instruction *i)
{
    UInt reg = modrm_reg(i);
    switch (i->opcode) {
    case 0x05:
        return KIND_SYSCALL;
    case 0x80 ... 0x8f:
        return KIND_BRANCH;
    case 0xae: /* ldmxcsr, stmxcsr, clflush and the fences, among instructions on the whole state */
        return !i->prefixes && (has_memory_operand(i) ? reg == 2 || reg == 3 || reg == 7 : reg >= 5)
                   ? KIND_PLAIN
                   : KIND_ON_VEX;
    case 0xc7: /* cmpxchg16b, beside rdrand and its like */
        return reg == 1 ? KIND_PLAIN : KIND_ON_VEX;
    case 0x00 ... 0x03: /* system instructions, and ud2 */
    case 0x06 ... 0x0b:
    case 0x20 ... 0x23:
    case 0x30 ... 0x37:
    case 0xa0 ... 0xa2:
    case 0xa6 ... 0xaa:
    case 0xb2:
    case 0xb4:
    case 0xb5:
    case 0xb9:
    case 0xff:
        return KIND_ON_VEX;
    default:
        return KIND_PLAIN;
    }
}

/* Key Locker and the 64-byte stores. */
static Bool has_oversized_operand(const Instruction *i)
{
    return i->map == MAP_0F38 && (i->opcode == 0xf8 || (i->prefixes & PREFIX_F3 && (i->opcode & 0xf8) == 0xd8));
}

Kind classify(const Instruction *i)
{
    if (i->encoding > ENCODING_VEX3 || has_oversized_operand(i) ||
        (is_rip_relative(i) && i->prefixes & PREFIX_67))
        return KIND_ON_VEX;
    if (i->encoding != ENCODING_LEGACY || i->map > MAP_0F)
        return KIND_PLAIN;
    Kind kind = i->map == MAP_PRIMARY ? classify_primary(i) : classify_escaped(i);
    /* Processors differ on a 16-bit transfer. REX.W overrides that prefix, as in TLS calls. */
    Bool is_odd = i->prefixes & PREFIX_LOCK || (i->prefixes & PREFIX_66 && !(i->rex & REX_W));
    return kind >= KIND_SYSCALL && is_odd ? KIND_ON_VEX : kind;
}

enum Operation { OPERATION_ADC = 2, OPERATION_SBB = 3, OPERATION_CMP = 7, NOT_ARITHMETIC };

/* Which of add, or, adc, sbb, and, sub, xor and cmp it is. */
static UInt arithmetic_operation(const Instruction *i)
{
    if (i->map != MAP_PRIMARY)
        return NOT_ARITHMETIC;
    return i->opcode < 0x40 ? i->opcode >> 3 : (i->opcode & 0xfc) == 0x80 ? modrm_reg(i) : NOT_ARITHMETIC;
}

static Bool only_compares(const Instruction *i)
{
    if (i->map == MAP_0F)
        return (i->opcode & 0xfe) == 0x2e; /* ucomisd and its like */
    UInt pair = i->opcode & 0xfe;
    return i->map == MAP_PRIMARY && (arithmetic_operation(i) == OPERATION_CMP || pair == 0x84 ||
                                     pair == 0xa8 || (pair == 0xf6 && modrm_reg(i) == 0));
}

FlagUse flag_use(const Instruction *i)
{
    if (i->prefixes & PREFIX_LOCK)
        return FLAGS_NEEDED;
    if (has_memory_operand(i) || i->map != MAP_PRIMARY)
        return only_compares(i) ? FLAGS_ONLY_RESULT : FLAGS_NEEDED;
    UInt operation = arithmetic_operation(i);
    Bool negates = (i->opcode & 0xfe) == 0xf6 && modrm_reg(i) == 3;
    Bool calculates = operation != NOT_ARITHMETIC && operation != OPERATION_ADC && operation != OPERATION_SBB;
    return calculates || negates || only_compares(i) ? FLAGS_REPLACED : FLAGS_NEEDED;
}

static Bool primary_writes_operand(const Instruction *i)
{
    UInt reg = modrm_reg(i);
    switch (i->opcode) {
    case 0x00 ... 0x3f:
        return !(i->opcode & 2) && !only_compares(i);
    case 0x63:
    case 0x69:
    case 0x6b:
    case 0x8a:
    case 0x8b:
        return False;
    case 0xf6:
    case 0xf7:
        return reg == 2 || reg == 3;
    case 0xff:
        return reg < 2;
    case 0xd8 ... 0xdf:
        return i->opcode & 1 && reg != 0 && reg != 5;
    default:
        return !only_compares(i);
    }
}

static Bool escaped_writes_operand(const Instruction *i)
{
    switch (i->opcode) {
    case 0x10:
    case 0x12:
    case 0x14 ... 0x16:
    case 0x28:
    case 0x2a:
    case 0x2c ... 0x2f:
    case 0x40 ... 0x7d:
    case 0xa3:
    case 0xaf:
    case 0xb6 ... 0xb8:
    case 0xbc ... 0xbf:
    case 0xc2:
    case 0xc4 ... 0xc6:
        return False;
    case 0x7e:
        return !(i->prefixes & PREFIX_F3);
    case 0xd0 ... 0xfe:
        return i->opcode == 0xd6 || i->opcode == 0xe7;
    default:
        return True;
    }
}

static Bool writes_operand(const Instruction *i)
{
    UInt opcode = i->opcode;
    switch (i->map) {
    case MAP_PRIMARY:
        return primary_writes_operand(i);
    case MAP_0F:
        return escaped_writes_operand(i);
    case MAP_0F38: /* masked stores, and the rows of movbe and the newer atomics */
        return opcode == 0x2e || opcode == 0x2f || opcode == 0x8e || opcode >= 0xe0;
    default: /* extractions */
        return (opcode >= 0x14 && opcode <= 0x1d) || opcode == 0x39;
    }
}

static UInt operand_size(const Instruction *i)
{
    UInt word = i->rex & REX_W ? 8 : 4;
    if (i->map == MAP_PRIMARY)
        return is_x87(i) ? 16 : i->opcode == 0xff || i->opcode == 0x8f ? 8 : word;
    if (i->map == MAP_0F && (i->opcode & 0xfe) == 0x10 && i->prefixes & (PREFIX_F2 | PREFIX_F3))
        return i->prefixes & PREFIX_F2 ? 8 : 4; /* movsd, movss */
    if (i->map == MAP_0F && i->opcode >= 0x90 && i->opcode <= 0xc1)
        return word;
    return i->is_256_bits ? 32 : 16;
}

static UInt stack_access(const Instruction *i)
{
    switch (i->map == MAP_PRIMARY ? i->opcode : 0) {
    case 0x50 ... 0x57:
    case 0x68:
    case 0x6a:
    case 0xe8:
        return ACCESS_WRITE;
    case 0xff:
        return modrm_reg(i) == 2 || modrm_reg(i) == 6 ? ACCESS_WRITE : 0;
    case 0x58 ... 0x5f:
    case 0xc2:
    case 0xc3:
    case 0xc9: /* leave, whose top of the stack is rbp */
        return ACCESS_READ;
    default:
        return 0;
    }
}

static Bool has_unusual_address(const Instruction *i)
{
    switch (i->map) {
    case MAP_PRIMARY: /* absolute moves, xlat, and pop to memory */
        return is_string_operation(i) || (i->opcode & 0xfc) == 0xa0 || i->opcode == 0xd7 || i->opcode == 0x8f;
    case MAP_0F: /* maskmovdqu, and tests of a bit at any distance */
        return i->opcode == 0xf7 || (has_memory_operand(i) && (i->opcode & 0xe7) == 0xa3);
    default:
        return is_gather(i);
    }
}

MemoryUse memory_use(const Instruction *i)
{
    Bool is_lea = i->map == MAP_PRIMARY && i->opcode == 0x8d;
    Bool is_hint = i->map == MAP_0F && (i->opcode == 0x0d || (i->opcode & 0xf8) == 0x18);
    MemoryUse use = {.stack = stack_access(i), .elsewhere = has_unusual_address(i)};
    if (has_memory_operand(i) && !is_lea && !is_hint) {
        use.operand = ACCESS_READ | (writes_operand(i) ? ACCESS_WRITE : 0);
        use.operand_size = operand_size(i);
        use.elsewhere |= (i->prefixes & PREFIX_GS) != 0;
    }
    return use;
}

/* The bits of ModRM that select an instruction, where others select its registers. */
static UInt selecting_modrm_bits(const Instruction *i)
{
    enum { REG = 0x38, ALL = 0x3f };
    if (is_x87(i) || (i->map == MAP_0F && (i->opcode == 0x1e || i->opcode == 0xae)))
        return has_memory_operand(i) ? REG : ALL;
    switch (i->map << 8 | i->opcode) {
    case 0x80 ... 0x83:
    case 0x8f:
    case 0xc0 ... 0xd3:
    case 0xf6 ... 0xff:
    case 0x10d:
    case 0x118 ... 0x11f:
    case 0x171 ... 0x173:
    case 0x1ba:
    case 0x1c7:
    case 0x2f3:
        return REG;
    default:
        return 0;
    }
}

ULong instruction_form(const Instruction *i)
{
    /* The constant of a vector comparison selects its operation. */
    Bool by_constant = (i->map == MAP_0F && i->opcode == 0xc2) ||
                       (i->map == MAP_0F3A && (i->opcode & 0xfc) == 0x60);
    UInt traits = 1 | (i->encoding != ENCODING_LEGACY) << 1 | i->is_256_bits << 2 | (i->rex & REX_W) |
                  (i->vvvv != 0) << 4 | has_memory_operand(i) << 5;
    const UChar fields[sizeof(ULong)] = {i->opcode, i->map, i->prefixes, traits,
                                         i->modrm & selecting_modrm_bits(i),
                                         by_constant ? i->bytes[i->immediate_at] : 0};
    return *(const ULong *)fields;
}
