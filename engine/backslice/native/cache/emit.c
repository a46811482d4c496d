#include "cache/emit.h"

/* Room for about 300,000 blocks. The whole image must fit between TOOL_START and REPLAYER_START. */
enum { MAIN_SIZE = 20 << 20, CALL_SIZE = 2 << 20, EXIT_SIZE = 12 << 20 };

static struct {
    UChar main[MAIN_SIZE], calls[CALL_SIZE], exits[EXIT_SIZE];
} memory __attribute__((aligned(VKI_PAGE_SIZE)));

Zone main_zone = {memory.main, memory.main, memory.main + MAIN_SIZE};
Zone call_zone = {memory.calls, memory.calls, memory.calls + CALL_SIZE};
Zone exit_zone = {memory.exits, memory.exits, memory.exits + EXIT_SIZE};

static Zone *const zones[] = {&main_zone, &call_zone, &exit_zone, NULL};

void zones_open(void)
{
    UInt protection = VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC;
    if (host_syscall(__NR_mprotect, (Addr)&memory, sizeof memory, protection, 0) < 0)
        VG_(tool_panic)("this system forbids memory that is both writable and executable");
}

void zones_empty(void)
{
    for (Zone *const *each = zones; *each; each++)
        (*each)->next = (*each)->start;
}

Bool zones_have_room(SizeT size)
{
    for (Zone *const *each = zones; *each; each++)
        if ((*each)->next + size > (*each)->end)
            return False;
    return True;
}

void emit_bytes(Zone *zone, const UChar *bytes, SizeT size)
{
    UChar *to = zone->next;
    zone->next += size;
    while (size--)
        *to++ = *bytes++;
}

void emit_32(Zone *zone, UInt value)
{
    *(UInt *)zone->next = value;
    zone->next += sizeof value;
}

void emit_64(Zone *zone, ULong value)
{
    emit_32(zone, value);
    emit_32(zone, value >> 32);
}

void emit_variable(Zone *zone, UInt reg, const void *variable)
{
    EMIT(zone, 0x04 | reg << 3, 0x25);
    emit_32(zone, (Addr)variable);
}

void emit_store(Zone *zone, const void *variable, enum Register source)
{
    EMIT(zone, 0x48, 0x89, 0x05 | source << 3);
    emit_offset(zone, variable);
}

void emit_load(Zone *zone, enum Register target, const void *variable)
{
    EMIT(zone, 0x48, 0x8b, 0x05 | target << 3);
    emit_offset(zone, variable);
}

void emit_constant(Zone *zone, enum Register target, ULong value)
{
    EMIT(zone, 0x48, 0xb8 + target);
    emit_64(zone, value);
}

UChar *emit_offset(Zone *zone, const UChar *target)
{
    UChar *offset = zone->next;
    zone->next += sizeof(Int);
    retarget(offset, target);
    return offset;
}

UChar *emit_jump(Zone *zone, const UChar *target)
{
    EMIT(zone, 0xe9);
    return emit_offset(zone, target);
}

void retarget(UChar *offset, const UChar *target) { *(Int *)offset = target - (offset + sizeof(Int)); }

void land_short_jump(Zone *zone, UChar *jump_end)
{
    tl_assert(zone->next - jump_end <= 127);
    jump_end[-1] = zone->next - jump_end;
}
