#include "cache/counters.h"

enum { COUNTER_COUNT = 64, LARGEST_SHARE = 1 << 24 };

/* Each holds the complement of its room, so it is overdrawn when it is no longer negative. */
static Int counters[COUNTER_COUNT] __attribute__((aligned(64)));
static ULong dealt, pool, share_limit;

static void share_out(void)
{
    UInt share = min_of(pool / (2 * COUNTER_COUNT), share_limit);
    for (UInt i = 0; i < COUNTER_COUNT; i++)
        counters[i] = ~share;
    pool -= (ULong)share * COUNTER_COUNT;
}

void counters_deal(ULong budget, ULong largest_share)
{
    dealt = pool = budget;
    share_limit = min_of(largest_share, LARGEST_SHARE);
    share_out();
}

ULong counters_charged(void)
{
    UInt room = 0;
    for (UInt i = 0; i < COUNTER_COUNT; i++)
        room += ~counters[i];
    return dealt - pool - room;
}

void counters_refund(const CacheExit *exit) { counters[exit->subject] -= exit->amount; }

Bool counters_refill(const CacheExit *exit)
{
    if (pool < exit->amount) {
        ULong left = dealt - counters_charged();
        if (left < exit->amount)
            return False;
        pool = left - exit->amount;
        share_out();
        pool += exit->amount;
    }
    ULong share = max_of(exit->amount, min_of(pool / 8, share_limit));
    counters[exit->subject] -= share;
    pool -= share;
    return True;
}

static CacheExit next_counter(UInt count, Position position, UChar *restart)
{
    static UInt turn;
    return (CacheExit){position, EXIT_COUNTER, turn++ % COUNTER_COUNT, count, restart};
}

void emit_charge(UInt count, Position position)
{
    CacheExit exit = next_counter(count, position, main_zone.next);
    tl_assert(count < 128);
    EMIT(&main_zone, 0x83); /* add dword [counter], count */
    emit_variable(&main_zone, 0, &counters[exit.subject]);
    EMIT(&main_zone, count, 0x0f, 0x89); /* jns */
    emit_offset_to_exit(&main_zone, exit);
}

Overdraft emit_charge_keeping_flags(UInt count, Position position, UChar *restart)
{
    position.spilled = 1 << RCX;
    CacheExit exit = next_counter(count, position, restart);
    EMIT(&main_zone, 0x8b); /* mov ecx, [counter] */
    emit_variable(&main_zone, RCX, &counters[exit.subject]);
    EMIT(&main_zone, 0x8d, 0x49, count, 0x89); /* lea ecx, [rcx + count]; mov [counter], ecx */
    emit_variable(&main_zone, RCX, &counters[exit.subject]);
    EMIT(&main_zone, 0x0f, 0xc9, 0x0f, 0xb6, 0xc9, 0xe3, 0); /* bswap ecx; movzx ecx, cl; jrcxz */
    return (Overdraft){main_zone.next, exit};
}

void emit_overdraft(const Overdraft *overdraft)
{
    land_short_jump(&main_zone, overdraft->jump_end);
    EMIT(&main_zone, 0xe9);
    emit_offset_to_exit(&main_zone, overdraft->exit);
}
