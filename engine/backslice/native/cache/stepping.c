#include "cache/stepping.h"

#include "cache/scan.h"
#include "cache/translate.h"
#include "clock.h"
#include "stops/step.h"

/* Checking the stack limit needs new translations, which a short call is not worth. They are kept
   until that many instructions have run without a use for them. */
enum { BLOCKS_OF_A_LONG_CALL = 2000, KEPT_UNUSED = 100000000 };

static UInt blocks_passed_over;
static ULong limit_used_at;

void stepping_begin(void)
{
    processor.negated_stack_limit = -NEVER;
    if (clock_now > limit_used_at + KEPT_UNUSED)
        cache_check_stack_limit(False);
}

static Bool may_run_unseen(void)
{
    Addr limit = step_passes_over_below();
    blocks_passed_over = limit ? blocks_passed_over + (blocks_passed_over < BLOCKS_OF_A_LONG_CALL) : 0;
    if (blocks_passed_over < BLOCKS_OF_A_LONG_CALL)
        return False;
    cache_check_stack_limit(True);
    processor.negated_stack_limit = -limit;
    limit_used_at = clock_now;
    return True;
}

Bool stepping_show_block(Dispatch *run)
{
    static Scan scanned;
    static union {
        Block block;
        UChar room[sizeof(Block) + (LONGEST_SCAN + 1) * sizeof(UShort)];
    } described;
    if (!scan(run->state->guest_RIP, SCAN_STEP, &scanned) || !scanned.count)
        return False;
    Block *block = &described.block;
    block->start = scanned.start;
    block->count = scanned.count;
    block->end = block_end_of(scanned.last_kind);
    for (UInt i = 0; i < scanned.count; i++)
        block->offsets[i + 1] = next_address(&scanned.instructions[i]) - scanned.start;

    ULong left = step_visit_block(block, clock_now + run->done, run->budget - run->done, run->state->guest_RSP);
    run->budget = run->done + left;
    run->shown = may_run_unseen() ? 0 : scanned.count;
    return left > 0;
}
