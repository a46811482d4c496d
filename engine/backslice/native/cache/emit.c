#include "cache/emit.h"

/* Room for about 400,000 blocks, which is more than a run of Node.js needs. */
enum { MAIN_SIZE = 24 << 20, CALL_SIZE = 2 << 20, EXIT_SIZE = 14 << 20 };

static struct {
    UChar main[MAIN_SIZE], calls[CALL_SIZE], exits[EXIT_SIZE];
} memory __attribute__((aligned(VKI_PAGE_SIZE)));

Area main_area = {memory.main, memory.main, memory.main + MAIN_SIZE};
Area call_area = {memory.calls, memory.calls, memory.calls + CALL_SIZE};
Area exit_area = {memory.exits, memory.exits, memory.exits + EXIT_SIZE};

static Area *const areas[] = {&main_area, &call_area, &exit_area, NULL};

Bool areas_open(void)
{
    UInt protection = VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC;
    return host_syscall(__NR_mprotect, (Addr)&memory, sizeof memory, protection, 0) == 0;
}

void areas_empty(void)
{
    for (Area *const *each = areas; *each; each++)
        (*each)->next = (*each)->start;
}

Bool areas_have_room(SizeT size)
{
    for (Area *const *each = areas; *each; each++)
        if ((*each)->next + size > (*each)->end)
            return False;
    return True;
}

void emit_bytes(Area *area, const UChar *bytes, SizeT size)
{
    UChar *to = area->next;
    area->next += size;
    while (size--)
        *to++ = *bytes++;
}

void emit_32(Area *area, UInt value)
{
    *(UInt *)area->next = value;
    area->next += sizeof value;
}

void emit_64(Area *area, ULong value)
{
    emit_32(area, value);
    emit_32(area, value >> 32);
}

void emit_variable(Area *area, UInt reg, const void *variable)
{
    EMIT(area, 0x04 | reg << 3, 0x25);
    emit_32(area, (Addr)variable);
}

void emit_store(Area *area, const void *variable, enum Register source)
{
    EMIT(area, 0x48, 0x89, 0x05 | source << 3);
    emit_offset(area, variable);
}

void emit_load(Area *area, enum Register target, const void *variable)
{
    EMIT(area, 0x48, 0x8b, 0x05 | target << 3);
    emit_offset(area, variable);
}

void emit_constant(Area *area, enum Register target, ULong value)
{
    EMIT(area, 0x48, 0xb8 + target);
    emit_64(area, value);
}

UChar *emit_offset(Area *area, const UChar *target)
{
    UChar *offset = area->next;
    area->next += sizeof(Int);
    retarget(offset, target);
    return offset;
}

UChar *emit_jump(Area *area, const UChar *target)
{
    EMIT(area, 0xe9);
    return emit_offset(area, target);
}

void retarget(UChar *offset, const UChar *target) { *(Int *)offset = target - (offset + sizeof(Int)); }

void land_short_jump(Area *area, UChar *jump_end)
{
    tl_assert(area->next - jump_end <= 127);
    jump_end[-1] = area->next - jump_end;
}
