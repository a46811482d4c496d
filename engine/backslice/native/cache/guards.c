#include "cache/guards.h"

#include "cache/operands.h"
#include "stops/watch.h"

static void emit_restore_flags(Zone *zone) { EMIT(zone, 0x04, 0x7f, 0x9e); } /* add al, 127; sahf */

/* Compares the code, whose address is in rcx, with a constant. */
static void emit_comparison(const UChar *code, UInt offset, UInt width, const UChar *if_changed)
{
    EMIT(&main_zone, width == 4 ? 0x81 : 0x80, 0xb9);
    emit_32(&main_zone, offset);
    emit_bytes(&main_zone, code + offset, width);
    EMIT(&main_zone, 0x0f, 0x85);
    emit_offset(&main_zone, if_changed);
}

void emit_change_guard(Position start, UInt size)
{
    start.spilled = 1 << RAX | 1 << RCX;
    const UChar *if_changed = exit_zone.next;
    emit_restore_flags(&exit_zone);
    emit_exit(&exit_zone, (CacheExit){start, EXIT_CHANGED, .amount = size});

    emit_spill(&main_zone, RAX);
    emit_spill(&main_zone, RCX);
    EMIT(&main_zone, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto al */
    emit_constant(&main_zone, RCX, start.pc);
    exits_note_fault(start, EXIT_TO_VEX);
    UInt width = size < 4 ? 1 : 4;
    for (UInt offset = 0; offset < size; offset += width)
        emit_comparison((const UChar *)start.pc, min_of(offset, size - width), width, if_changed);
    emit_restore_flags(&main_zone);
    emit_unspill(&main_zone, RAX);
    emit_unspill(&main_zone, RCX);
}

/* rcx has been spilled, and holds the address. */
static void emit_filter(Position position, UInt access, UInt size)
{
    position.spilled = 1 << RCX;
    emit_store(&main_zone, &processor.address, RCX);
    EMIT(&main_zone, 0x0f, 0xb7, 0xc9, 0x0f, 0xb6, 0x89); /* movzx ecx, cx; movzx ecx, byte [rcx + */
    emit_32(&main_zone, (Addr)watch_filter_by_low_bits(size));
    EMIT(&main_zone, 0xe3, JUMP_SIZE, 0xe9); /* jrcxz over a jmp */
    CacheExit *exit = emit_offset_to_exit(&main_zone, (CacheExit){position, EXIT_NEAR_WATCH, access, size, NULL});
    exit->code = main_zone.next;
    emit_unspill(&main_zone, RCX);
}

static void emit_operand_guard(const Instruction *instruction, Position position, MemoryUse use)
{
    emit_spill(&main_zone, RCX);
    emit_operand_address(instruction);
    if (instruction->prefixes & PREFIX_FS) {
        emit_spill(&main_zone, RAX);
        emit_load(&main_zone, RAX, &processor.fs_base);
        EMIT(&main_zone, 0x48, 0x8d, 0x0c, 0x01); /* lea rcx, [rcx + rax] */
        emit_unspill(&main_zone, RAX);
    }
    emit_filter(position, use.operand, use.operand_size);
}

static void emit_stack_guard(const Instruction *instruction, Position position, MemoryUse use)
{
    enum { OPCODE_LEAVE = 0xc9 };
    emit_spill(&main_zone, RCX);
    if (instruction->opcode == OPCODE_LEAVE)
        EMIT(&main_zone, 0x48, 0x89, 0xe9); /* mov rcx, rbp */
    else
        EMIT(&main_zone, 0x48, 0x8d, 0x4c, 0x24, use.stack == ACCESS_WRITE ? -8 : 0); /* lea rcx, [rsp + */
    emit_filter(position, use.stack, 8);
}

void emit_watch_guards(const Instruction *instruction, Position position)
{
    UInt watched = watch_checked_access();
    if (!watched)
        return;
    MemoryUse use = memory_use(instruction);
    if (use.operand & watched)
        emit_operand_guard(instruction, position, use);
    if (use.stack & watched)
        emit_stack_guard(instruction, position, use);
}

void emit_stack_limit_guard(const Instruction *instruction, Kind kind, Position position)
{
    if (kind != KIND_RETURN && kind != KIND_INDIRECT_JUMP)
        return;
    position.spilled = 1 << RCX;
    emit_spill(&main_zone, RCX);
    emit_load(&main_zone, RCX, &processor.negated_stack_limit);
    EMIT(&main_zone, 0x48, 0x8d, 0x8c, 0x0c); /* lea rcx, [rsp + rcx + */
    emit_32(&main_zone, kind == KIND_RETURN ? popped_by_return(instruction) : 0);
    EMIT(&main_zone, 0x48, 0xf7, 0xd1, 0x48, 0x0f, 0xc9); /* not rcx; bswap rcx */
    EMIT(&main_zone, 0x0f, 0xb6, 0xc9, 0xe3, JUMP_SIZE, 0xe9); /* movzx ecx, cl; jrcxz over a jmp */
    emit_offset_to_exit(&main_zone, (CacheExit){.position = position, .reason = EXIT_SINGLY});
    emit_unspill(&main_zone, RCX);
}
