#include "cache/transfers.h"

#include "cache/counters.h"
#include "cache/fragments.h"
#include "cache/operands.h"

enum { TABLE_SIZE = 1 << 16, OPCODE_RETURN_AND_POP = 0xc2 };

/* All pads expect rcx spilled, and the target in `processor.address`. */
static const UChar *jump_pads[TABLE_SIZE];
static UInt return_pads[TABLE_SIZE];
static const UChar *look_up_target;

static const CacheExit indirect_exit = {.position.spilled = 1 << RCX, .reason = EXIT_INDIRECT};

/* rcx holds the table's index. */
static void emit_table_jump(Zone *zone)
{
    EMIT(zone, 0xff, 0x24, 0xcd); /* jmp [8 * rcx + */
    emit_32(zone, (Addr)jump_pads);
}

static void emit_index_of_address(Zone *zone)
{
    EMIT(zone, 0x0f, 0xb7); /* movzx ecx, word */
    emit_variable(zone, RCX, &processor.address);
}

/* A return passes through the program's stack. This puts back what the program had there. */
static void emit_restore_return_slot(Zone *zone)
{
    emit_load(zone, RCX, &processor.address);
    EMIT(zone, 0x48, 0x89, 0x4c, 0x24, 0xf8); /* mov [rsp - 8], rcx */
}

void transfers_reset(void)
{
    const UChar *unknown_return = exit_zone.next;
    emit_restore_return_slot(&exit_zone);
    look_up_target = exit_zone.next;
    emit_index_of_address(&exit_zone);
    emit_table_jump(&exit_zone);
    const UChar *unknown_target = exit_zone.next;
    emit_exit(&exit_zone, indirect_exit);
    for (UInt i = 0; i < TABLE_SIZE; i++) {
        jump_pads[i] = unknown_target;
        return_pads[i] = (Addr)unknown_return;
    }
}

static void emit_link_offset(Zone *zone, Addr target, Int owed)
{
    const Fragment *known = fragments_find(target, owed);
    if (known)
        emit_offset(zone, known->code);
    else
        emit_offset_to_exit(zone, (CacheExit){.position = {target, owed, 0}, .reason = EXIT_UNLINKED});
}

void emit_link(Zone *zone, Addr target, Int owed)
{
    EMIT(zone, 0xe9);
    emit_link_offset(zone, target, owed);
}

/* rcx holds the actual target. A pending overdraft fits into the gap that this leaves. */
static void emit_target_check(Addr expected, const UChar *otherwise, const Overdraft *overdraft)
{
    if (fits_32_bits(-expected)) {
        EMIT(&main_zone, 0x48, 0x8d, 0x89); /* lea rcx, [rcx + */
        emit_32(&main_zone, -expected);
    } else {
        emit_spill(&main_zone, RAX);
        emit_constant(&main_zone, RAX, -expected);
        EMIT(&main_zone, 0x48, 0x8d, 0x0c, 0x01); /* lea rcx, [rcx + rax] */
        emit_unspill(&main_zone, RAX);
    }
    EMIT(&main_zone, 0xe3, 0); /* jrcxz */
    UChar *if_equal = main_zone.next;
    emit_jump(&main_zone, otherwise);
    if (overdraft && overdraft->jump_end)
        emit_overdraft(overdraft);
    land_short_jump(&main_zone, if_equal);
    emit_unspill(&main_zone, RCX);
}

void emit_landing_pad(Addr target)
{
    const UChar *pad = main_zone.next;
    emit_load(&main_zone, RCX, &processor.address);
    emit_target_check(target, jump_pads[target % TABLE_SIZE], NULL);
    jump_pads[target % TABLE_SIZE] = pad;
}

static void emit_push(Zone *zone, Addr value)
{
    if (fits_32_bits(value)) {
        EMIT(zone, 0x68);
        emit_32(zone, value);
    } else {
        EMIT(zone, 0xff, 0x35, 2, 0, 0, 0, 0xeb, 8); /* push the constant that we then jump over */
        emit_64(zone, value);
    }
}

/* The real call goes to the call zone, where the caller then adds the jump to the callee. */
static void emit_call(Addr return_address, const Overdraft *overdraft)
{
    EMIT(&main_zone, 0xc7); /* mov dword */
    emit_variable(&main_zone, 0, &return_pads[return_address % TABLE_SIZE]);
    emit_32(&main_zone, (Addr)main_zone.next + sizeof(UInt) + JUMP_SIZE);
    EMIT(&main_zone, 0xe8);
    emit_offset(&main_zone, call_zone.next);
    emit_restore_return_slot(&main_zone);
    emit_target_check(return_address, look_up_target, overdraft);

    if (fits_32_bits(return_address)) {
        EMIT(&call_zone, 0x48, 0xc7, 0x04, 0x24); /* mov qword [rsp], */
        emit_32(&call_zone, return_address);
    } else {
        EMIT(&call_zone, 0x48, 0x8d, 0x64, 0x24, 8); /* lea rsp, [rsp + 8] */
        emit_push(&call_zone, return_address);
    }
}

/* Spills rcx, and puts the target there and in `processor.address`. */
static void emit_fetch_target(const Instruction *instruction, Kind kind, Int uncounted)
{
    exits_note_fault((Position){(Addr)instruction->bytes, uncounted, 1 << RCX}, EXIT_TO_VEX);
    emit_spill(&main_zone, RCX);
    if (kind == KIND_RETURN)
        EMIT(&main_zone, 0x48, 0x8b, 0x0c, 0x24); /* mov rcx, [rsp] */
    else
        emit_operand_value(instruction);
    emit_store(&main_zone, &processor.address, RCX);
}

static void emit_pop_return_address(const Instruction *instruction)
{
    EMIT(&main_zone, 0x48, 0x8d, 0xa4, 0x24); /* lea rsp, [rsp + */
    emit_32(&main_zone, popped_by_return(instruction));
}

static void emit_return(const Instruction *instruction)
{
    if (instruction->opcode == OPCODE_RETURN_AND_POP) {
        emit_pop_return_address(instruction);
        emit_table_jump(&main_zone);
        return;
    }
    EMIT(&main_zone, 0x8b, 0x0c, 0x8d); /* mov ecx, [4 * rcx + */
    emit_32(&main_zone, (Addr)return_pads);
    EMIT(&main_zone, 0x48, 0x89, 0x0c, 0x24, 0xc3); /* mov [rsp], rcx; ret */
}

/* A pad serves all who jump to it, so nothing may be owed by then. */
static void emit_indirect_transfer(const Instruction *instruction, Kind kind, Int owed)
{
    Addr pc = (Addr)instruction->bytes;
    UChar *restart = main_zone.next;
    Overdraft overdraft = {0};
    emit_fetch_target(instruction, kind, owed - 1);
    if (owed) {
        overdraft = emit_charge_keeping_flags(owed, (Position){pc, owed - 1, 0}, restart);
        exits_note_fault((Position){pc, -1, 1 << RCX}, EXIT_TO_VEX);
        emit_index_of_address(&main_zone);
    } else {
        EMIT(&main_zone, 0x0f, 0xb7, 0xc9); /* movzx ecx, cx */
    }
    if (kind == KIND_INDIRECT_CALL) {
        emit_call(next_address(instruction), &overdraft);
        emit_table_jump(&call_zone);
        return;
    }
    if (kind == KIND_RETURN)
        emit_return(instruction);
    else
        emit_table_jump(&main_zone);
    if (owed)
        emit_overdraft(&overdraft);
}

/* All but the offset of a conditional jump. */
static void emit_condition(const Instruction *instruction, Kind kind)
{
    if (kind == KIND_BRANCH) {
        EMIT(&main_zone, 0x0f, 0x80 | (instruction->opcode & 15));
        return;
    }
    if (instruction->prefixes & PREFIX_67)
        EMIT(&main_zone, 0x67);
    EMIT(&main_zone, instruction->opcode, 2, 0xeb, JUMP_SIZE, 0xe9); /* these have no long form */
}

Sequel emit_transfer(const Instruction *instruction, Kind kind, Int owed)
{
    Addr next = next_address(instruction);
    switch (kind) {
    case KIND_BRANCH:
    case KIND_COUNT_BRANCH:
        emit_condition(instruction, kind);
        emit_link_offset(&main_zone, branch_target(instruction), owed);
        return (Sequel){True, next, owed};
    case KIND_JUMP:
        return (Sequel){True, branch_target(instruction), owed};
    case KIND_CALL:
        exits_note_fault((Position){(Addr)instruction->bytes, owed - 1, 0}, EXIT_TO_VEX);
        emit_call(next, NULL);
        emit_link(&call_zone, branch_target(instruction), owed);
        return (Sequel){True, next, 0};
    default:
        emit_indirect_transfer(instruction, kind, owed);
        return (Sequel){kind == KIND_INDIRECT_CALL, next, 0};
    }
}

void emit_single_transfer(const Instruction *instruction, Kind kind)
{
    Addr next = next_address(instruction);
    CacheExit exit = {.position = {next, 1, 0}, .reason = EXIT_UNLINKED};
    if (kind == KIND_BRANCH || kind == KIND_COUNT_BRANCH) {
        emit_condition(instruction, kind);
        emit_offset_to_exit(&main_zone, (CacheExit){.position = {branch_target(instruction), 1, 0}});
    } else if (kind == KIND_JUMP || kind == KIND_CALL) {
        exits_note_fault((Position){(Addr)instruction->bytes, 0, 0}, EXIT_TO_VEX);
        exit.position.pc = branch_target(instruction);
    } else {
        emit_fetch_target(instruction, kind, 0);
        exit = indirect_exit;
        exit.position.uncounted = 1;
    }
    if (kind == KIND_CALL || kind == KIND_INDIRECT_CALL)
        emit_push(&main_zone, next);
    else if (kind == KIND_RETURN)
        emit_pop_return_address(instruction);
    emit_exit(&main_zone, exit);
}
