#include "cache/operands.h"

enum { OPCODE_LOAD = 0x8b, OPCODE_LEA = 0x8d };

static Bool is_out_of_reach(const Instruction *instruction)
{
    Long distance = rip_relative_address(instruction) - (Addr)main_zone.next;
    return !fits_32_bits(distance) || !fits_32_bits(distance - 2 * LONGEST_INSTRUCTION);
}

/* No instruction with a memory operand uses these without naming them, but cmpxchg16b uses rbx. */
static enum Register unused_register(const Instruction *instruction)
{
    UInt named = 1 << modrm_reg(instruction) | 1 << (instruction->vvvv & 7);
    return !(named >> RSI & 1) ? RSI : !(named >> RDI & 1) ? RDI : RBX;
}

static void emit_copy_with_far_operand(const Instruction *instruction, Position position)
{
    enum { VEX_NOT_B = 0x20, BASE_AND_32_BITS = 0x80 };
    enum Register base = unused_register(instruction);
    emit_spill(&main_zone, base);
    emit_constant(&main_zone, base, rip_relative_address(instruction));
    position.spilled = 1 << base;
    exits_note_fault(position, EXIT_FAULT);

    UChar *copy = main_zone.next;
    emit_bytes(&main_zone, instruction->bytes, instruction->length);
    copy[instruction->modrm_at] = BASE_AND_32_BITS | modrm_reg(instruction) << 3 | base;
    *(Int *)(copy + instruction->modrm_at + 1) = 0;
    if (instruction->encoding == ENCODING_VEX3)
        copy[instruction->rex_at + 1] |= VEX_NOT_B;
    else if (instruction->encoding == ENCODING_LEGACY && instruction->rex)
        copy[instruction->rex_at] &= ~REX_B;
    emit_unspill(&main_zone, base);
}

void emit_copy(const Instruction *instruction, Position position)
{
    if (is_rip_relative(instruction) && is_out_of_reach(instruction)) {
        emit_copy_with_far_operand(instruction, position);
        return;
    }
    exits_note_fault(position, EXIT_FAULT);
    UChar *copy = main_zone.next;
    emit_bytes(&main_zone, instruction->bytes, instruction->length);
    if (is_rip_relative(instruction))
        *(Int *)(copy + instruction->modrm_at + 1) = rip_relative_address(instruction) - (Addr)main_zone.next;
}

static void emit_with_operand(UChar opcode, const Instruction *instruction)
{
    Bool is_far = is_rip_relative(instruction) && is_out_of_reach(instruction);
    if (is_far)
        emit_constant(&main_zone, RCX, rip_relative_address(instruction));
    if (opcode == OPCODE_LOAD && instruction->prefixes & (PREFIX_FS | PREFIX_GS))
        EMIT(&main_zone, instruction->prefixes & PREFIX_FS ? 0x64 : 0x65);
    if (instruction->prefixes & PREFIX_67)
        EMIT(&main_zone, 0x67);
    if (is_far) {
        EMIT(&main_zone, REX | REX_W, opcode, RCX << 3 | RCX);
        return;
    }
    EMIT(&main_zone, REX | REX_W | (instruction->rex & (REX_X | REX_B)), opcode,
         (instruction->modrm & 0xc7) | RCX << 3);
    UInt address_at = instruction->modrm_at + 1;
    if (is_rip_relative(instruction))
        emit_offset(&main_zone, (const UChar *)rip_relative_address(instruction));
    else
        emit_bytes(&main_zone, instruction->bytes + address_at, instruction->immediate_at - address_at);
}

void emit_operand_value(const Instruction *instruction) { emit_with_operand(OPCODE_LOAD, instruction); }
void emit_operand_address(const Instruction *instruction) { emit_with_operand(OPCODE_LEA, instruction); }
