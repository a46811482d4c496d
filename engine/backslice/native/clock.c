#include "clock.h"

ULong clock_now;
ULong clock_limit = NEVER;
ULong clock_deadline = NEVER;

void clock_set_limit(ULong clock) { clock_deadline = clock_limit = clock; }

ULong slot_get(ThreadId tid, Int slot)
{
    ULong value;
    VG_(get_shadow_regs_area)(tid, (UChar *)&value, 1, slot - sizeof(GuestState), sizeof value);
    return value;
}

void slot_set(ThreadId tid, Int slot, ULong value)
{
    VG_(set_shadow_regs_area)(tid, 1, slot - sizeof(GuestState), sizeof value, (UChar *)&value);
}

void clock_start(ThreadId tid)
{
    clock_deadline = clock_limit;
    slot_set(tid, SLOT_BUDGET, clock_deadline - clock_now);
}

void clock_stop(ThreadId tid) { clock_now = clock_deadline - slot_get(tid, SLOT_BUDGET); }

void clock_stop_at_fault(ThreadId tid)
{
    clock_stop(tid);
    clock_now += slot_get(tid, SLOT_UNCOUNTED);
}
