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
static void emit_table_jump(Area *area)
{
    EMIT(area, 0xff, 0x24, 0xcd); /* jmp [8 * rcx + */
    emit_32(area, (Addr)jump_pads);
}

static void emit_index_of_address(Area *area)
{
    EMIT(area, 0x0f, 0xb7); /* movzx ecx, word */
    emit_variable(area, RCX, &processor.address);
}

/* A return passes through the program's stack. This puts back what the program had there. */
static void emit_restore_return_slot(Area *area)
{
    emit_load(area, RCX, &processor.address);
    EMIT(area, 0x48, 0x89, 0x4c, 0x24, 0xf8); /* mov [rsp - 8], rcx */
}

void transfers_reset(void)
{
    const UChar *unknown_return = exit_area.next;
    emit_restore_return_slot(&exit_area);
    look_up_target = exit_area.next;
    emit_index_of_address(&exit_area);
    emit_table_jump(&exit_area);
    const UChar *unknown_target = exit_area.next;
    emit_exit(&exit_area, indirect_exit);
    for (UInt i = 0; i < TABLE_SIZE; i++) {
        jump_pads[i] = unknown_target;
        return_pads[i] = (Addr)unknown_return;
    }
}

static void emit_link_offset(Area *area, Addr target, Int owed)
{
    const Fragment *known = fragments_find(target, owed);
    if (known)
        emit_offset(area, known->code);
    else
        emit_offset_to_exit(area, (CacheExit){.position = {target, owed, 0}, .reason = EXIT_UNLINKED});
}

void emit_link(Area *area, Addr target, Int owed)
{
    EMIT(area, 0xe9);
    emit_link_offset(area, target, owed);
}

/* rcx holds the actual target. A pending overdraft fits into the gap that this leaves. */
static void emit_target_check(Addr expected, const UChar *otherwise, const Overdraft *overdraft)
{
    if (fits_32_bits(-expected)) {
        EMIT(&main_area, 0x48, 0x8d, 0x89); /* lea rcx, [rcx + */
        emit_32(&main_area, -expected);
    } else {
        emit_spill(&main_area, RAX);
        emit_constant(&main_area, RAX, -expected);
        EMIT(&main_area, 0x48, 0x8d, 0x0c, 0x01); /* lea rcx, [rcx + rax] */
        emit_unspill(&main_area, RAX);
    }
    EMIT(&main_area, 0xe3, 0); /* jrcxz */
    UChar *if_equal = main_area.next;
    emit_jump(&main_area, otherwise);
    if (overdraft && overdraft->jump_end)
        emit_overdraft(overdraft);
    land_short_jump(&main_area, if_equal);
    emit_unspill(&main_area, RCX);
}

void emit_landing_pad(Addr target)
{
    const UChar *pad = main_area.next;
    emit_load(&main_area, RCX, &processor.address);
    emit_target_check(target, jump_pads[target % TABLE_SIZE], NULL);
    jump_pads[target % TABLE_SIZE] = pad;
}

static void emit_push(Area *area, Addr value)
{
    if (fits_32_bits(value)) {
        EMIT(area, 0x68);
        emit_32(area, value);
    } else {
        EMIT(area, 0xff, 0x35, 2, 0, 0, 0, 0xeb, 8); /* push the constant that we then jump over */
        emit_64(area, value);
    }
}

/* The real call goes to the call area, where the caller then adds the jump to the callee. */
static void emit_call(Addr return_address, const Overdraft *overdraft)
{
    EMIT(&main_area, 0xc7); /* mov dword */
    emit_variable(&main_area, 0, &return_pads[return_address % TABLE_SIZE]);
    emit_32(&main_area, (Addr)main_area.next + sizeof(UInt) + JUMP_SIZE);
    EMIT(&main_area, 0xe8);
    emit_offset(&main_area, call_area.next);
    emit_restore_return_slot(&main_area);
    emit_target_check(return_address, look_up_target, overdraft);

    if (fits_32_bits(return_address)) {
        EMIT(&call_area, 0x48, 0xc7, 0x04, 0x24); /* mov qword [rsp], */
        emit_32(&call_area, return_address);
    } else {
        EMIT(&call_area, 0x48, 0x8d, 0x64, 0x24, 8); /* lea rsp, [rsp + 8] */
        emit_push(&call_area, return_address);
    }
}

/* Spills rcx, and puts the target there and in `processor.address`. */
static void emit_fetch_target(const Instruction *instruction, Kind kind, Int uncounted)
{
    exits_note_fault((Position){(Addr)instruction->bytes, uncounted, 1 << RCX}, EXIT_TO_VEX);
    emit_spill(&main_area, RCX);
    if (kind == KIND_RETURN)
        EMIT(&main_area, 0x48, 0x8b, 0x0c, 0x24); /* mov rcx, [rsp] */
    else
        emit_operand_value(instruction);
    emit_store(&main_area, &processor.address, RCX);
}

static void emit_pop_return_address(const Instruction *instruction)
{
    const UShort *more = (const UShort *)(instruction->bytes + instruction->immediate_at);
    EMIT(&main_area, 0x48, 0x8d, 0xa4, 0x24); /* lea rsp, [rsp + */
    emit_32(&main_area, 8 + (instruction->opcode == OPCODE_RETURN_AND_POP ? *more : 0));
}

static void emit_return(const Instruction *instruction)
{
    if (instruction->opcode == OPCODE_RETURN_AND_POP) {
        emit_pop_return_address(instruction);
        emit_table_jump(&main_area);
        return;
    }
    EMIT(&main_area, 0x8b, 0x0c, 0x8d); /* mov ecx, [4 * rcx + */
    emit_32(&main_area, (Addr)return_pads);
    EMIT(&main_area, 0x48, 0x89, 0x0c, 0x24, 0xc3); /* mov [rsp], rcx; ret */
}

/* A pad serves all who jump to it, so nothing may be owed by then. */
static void emit_indirect_transfer(const Instruction *instruction, Kind kind, Int owed)
{
    Addr pc = (Addr)instruction->bytes;
    UChar *restart = main_area.next;
    Overdraft overdraft = {0};
    emit_fetch_target(instruction, kind, owed - 1);
    if (owed) {
        overdraft = emit_charge_keeping_flags(owed, (Position){pc, owed - 1, 0}, restart);
        exits_note_fault((Position){pc, -1, 1 << RCX}, EXIT_TO_VEX);
        emit_index_of_address(&main_area);
    } else {
        EMIT(&main_area, 0x0f, 0xb7, 0xc9); /* movzx ecx, cx */
    }
    if (kind == KIND_INDIRECT_CALL) {
        emit_call(next_address(instruction), &overdraft);
        emit_table_jump(&call_area);
        return;
    }
    if (kind == KIND_RETURN)
        emit_return(instruction);
    else
        emit_table_jump(&main_area);
    if (owed)
        emit_overdraft(&overdraft);
}

/* All but the offset of a conditional jump. */
static void emit_condition(const Instruction *instruction, Kind kind)
{
    if (kind == KIND_BRANCH) {
        EMIT(&main_area, 0x0f, 0x80 | (instruction->opcode & 15));
        return;
    }
    if (instruction->prefixes & PREFIX_67)
        EMIT(&main_area, 0x67);
    EMIT(&main_area, instruction->opcode, 2, 0xeb, JUMP_SIZE, 0xe9); /* these have no long form */
}

Sequel emit_transfer(const Instruction *instruction, Kind kind, Int owed)
{
    Addr next = next_address(instruction);
    switch (kind) {
    case KIND_BRANCH:
    case KIND_COUNT_BRANCH:
        emit_condition(instruction, kind);
        emit_link_offset(&main_area, branch_target(instruction), owed);
        return (Sequel){True, next, owed};
    case KIND_JUMP:
        return (Sequel){True, branch_target(instruction), owed};
    case KIND_CALL:
        exits_note_fault((Position){(Addr)instruction->bytes, owed - 1, 0}, EXIT_TO_VEX);
        emit_call(next, NULL);
        emit_link(&call_area, branch_target(instruction), owed);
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
        emit_offset_to_exit(&main_area, (CacheExit){.position = {branch_target(instruction), 1, 0}});
    } else if (kind == KIND_JUMP || kind == KIND_CALL) {
        exits_note_fault((Position){(Addr)instruction->bytes, 0, 0}, EXIT_TO_VEX);
        exit.position.pc = branch_target(instruction);
    } else {
        emit_fetch_target(instruction, kind, 0);
        exit = indirect_exit;
        exit.position.uncounted = 1;
    }
    if (kind == KIND_CALL || kind == KIND_INDIRECT_CALL)
        emit_push(&main_area, next);
    else if (kind == KIND_RETURN)
        emit_pop_return_address(instruction);
    emit_exit(&main_area, exit);
}
