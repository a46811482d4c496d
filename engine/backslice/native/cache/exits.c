#include "cache/exits.h"

enum { MOST_EXITS = 1 << 20, MOST_SITES = 3 << 20 };

typedef struct {
    Position position;
    UInt code_offset : 28;
    UInt reason : 4;
} FaultSite;

/* The first is kept for a fault. */
static CacheExit *exits;
static UInt exit_count;

static FaultSite *sites;
static UInt site_count;

void exits_open(void)
{
    exits = reserve_table(MOST_EXITS * sizeof *exits);
    sites = reserve_table(MOST_SITES * sizeof *sites);
}

void exits_empty(void)
{
    exit_count = 1;
    site_count = 0;
}

Bool exits_have_room(SizeT count)
{
    return exit_count + count <= MOST_EXITS && site_count + count <= MOST_SITES;
}

CacheExit *emit_exit(Zone *zone, CacheExit exit)
{
    EMIT(zone, 0xc7, 0x05); /* mov dword [processor.exit], exit_count */
    emit_offset(zone, (const UChar *)&processor.exit - sizeof exit_count);
    emit_32(zone, exit_count);
    emit_jump(zone, processor_leave);
    exits[exit_count] = exit;
    return &exits[exit_count++];
}

CacheExit *emit_offset_to_exit(Zone *zone, CacheExit exit)
{
    UChar *offset = emit_offset(zone, zone->next);
    retarget(offset, exit_zone.next);
    if (exit.reason == EXIT_UNLINKED)
        exit.code = offset;
    return emit_exit(&exit_zone, exit);
}

const CacheExit *exit_taken(void) { return &exits[processor.exit]; }

void exits_note_fault(Position position, ExitReason reason)
{
    sites[site_count++] = (FaultSite){position, main_zone.next - main_zone.start, reason};
}

Bool exits_take_fault(Addr host_address)
{
    if (host_address < (Addr)main_zone.start || host_address >= (Addr)main_zone.next)
        return False;
    UInt offset = host_address - (Addr)main_zone.start, low = 0, high = site_count;
    while (high - low > 1) {
        UInt middle = (low + high) / 2;
        *(sites[middle].code_offset <= offset ? &low : &high) = middle;
    }
    exits[0] = (CacheExit){.position = sites[low].position, .reason = sites[low].reason};
    processor.exit = 0;
    return True;
}
