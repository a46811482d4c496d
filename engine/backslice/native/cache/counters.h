/* Counts the instructions that run in the cache, and ends a run within its budget.

   One counter would be one chain of dependent stores, which slows an interpreter several times.
   So blocks use many in rotation. Each holds a share of the budget, and the rest waits in a pool. */
#ifndef BACKSLICE_CACHE_COUNTERS_H
#define BACKSLICE_CACHE_COUNTERS_H

#include "cache/exits.h"

/* Code may run this many instructions before it charges them. That lets a block wait for a place
   where counting is cheap. */
enum { MOST_OWED = 24 };

/* Starts a run. No counter gets more than `largest_share` at a time. */
void counters_deal(ULong budget, ULong largest_share);

/* Of the whole run so far. */
ULong counters_charged(void);

/* Takes back the charge that made this exit. */
void counters_refund(const CacheExit *exit);

/* Makes room for that charge. Returns False if the budget has none. */
Bool counters_refill(const CacheExit *exit);

/* Charges a counter, and destroys the flags. */
void emit_charge(UInt count, Position position);

/* Charges a counter with rcx, which must have been spilled at `restart`. The result goes to
   `emit_overdraft`, at a place within 127 bytes that is reached in no other way. */
typedef struct {
    UChar *jump_end;
    CacheExit exit;
} Overdraft;

Overdraft emit_charge_keeping_flags(UInt count, Position position, UChar *restart);
void emit_overdraft(const Overdraft *overdraft);

#endif
