#include "cache/translate.h"

#include "cache/counters.h"
#include "cache/guards.h"
#include "cache/operands.h"
#include "cache/scan.h"
#include "cache/transfers.h"
#include "replay/visited.h"
#include "stops/probes.h"

/* The blocks that follow one are copied with it, so that the program falls from each into the
   next. For the first few that is worth a second copy of a block that the cache already has. */
enum { LONGEST_CHAIN = 16, WORTH_COPYING_AGAIN = 4, CHAIN_ALIGNMENT = 32 };

/* Far more than one instruction can need, with both of its guards. */
enum { MOST_BYTES_EACH = 256, MOST_EXITS_EACH = 6 };

static enum { CLOSED, STALE, READY } state;
static Bool checks_stack_limit;

void cache_open(void)
{
    zones_open();
    exits_open();
    fragments_open();
    state = STALE;
}

Bool cache_make_room(void)
{
    SizeT instructions = LONGEST_CHAIN * LONGEST_SCAN;
    if (state == READY && zones_have_room(instructions * MOST_BYTES_EACH) &&
        exits_have_room(instructions * MOST_EXITS_EACH) && fragments_have_room(LONGEST_CHAIN))
        return False;
    zones_empty();
    exits_empty();
    fragments_empty();
    transfers_reset();
    state = READY;
    return True;
}

void cache_discard(Addr start, SizeT size)
{
    Bool is_everything = start == 0 && size >= 1ULL << 47;
    if (state == READY && (is_everything || !fragments_discard(start, size)))
        state = STALE;
}

void cache_check_stack_limit(Bool wanted)
{
    if (wanted != checks_stack_limit)
        state = STALE;
    checks_stack_limit = wanted;
}

static Fragment *begin_fragment(const Scan *block, Int owed)
{
    VG_(am_set_segment_hasT)(block->start); /* so that the core tells us when it is unmapped */
    VG_(am_set_segment_hasT)(block->start + block->size - 1);
    visited_add(block->start, block->start + block->size);
    Fragment *fragment = fragments_add(block->start, block->size, owed, main_zone.next);
    if (block->may_change)
        emit_change_guard((Position){block->start, owed == SINGLE ? 0 : owed, 0}, block->size);
    return fragment;
}

/* The instruction before which the flags may be destroyed by a charge, or `count` if none. */
static UInt cheapest_charge_point(const Scan *block, Int owed)
{
    UInt best = block->count;
    for (UInt i = 0; i < block->count && owed + i <= MOST_OWED; i++) {
        FlagUse use = flag_use(&block->instructions[i]);
        if (use == FLAGS_REPLACED)
            return i;
        if (use == FLAGS_ONLY_RESULT && best == block->count)
            best = i;
    }
    return best;
}

static void emit_charge_anywhere(UInt count, Position position)
{
    UChar *restart = main_zone.next;
    emit_spill(&main_zone, RCX);
    Overdraft overdraft = emit_charge_keeping_flags(count, position, restart);
    EMIT(&main_zone, 0xeb, JUMP_SIZE);
    emit_overdraft(&overdraft);
    emit_unspill(&main_zone, RCX);
}

static Bool is_transfer(Kind kind) { return kind >= KIND_BRANCH; }
static Bool is_copied(Kind kind) { return kind == KIND_PLAIN || kind == KIND_REPEAT || kind == KIND_PAUSE; }

/* Returns what is owed after the block. A transfer at its end is left to the caller. */
static Int emit_instructions(const Scan *block, Int owed)
{
    Int count = block->count, charge_point = cheapest_charge_point(block, owed);
    if (charge_point == count && owed + count > MOST_OWED) {
        emit_charge_anywhere(owed + count, (Position){block->start, owed, 0});
        owed = -count;
    }
    for (Int i = 0; i < count; i++) {
        const Instruction *instruction = &block->instructions[i];
        Position position = {(Addr)instruction->bytes, owed + i, 0};
        emit_watch_guards(instruction, position);
        if (i == charge_point) {
            if (flag_use(instruction) == FLAGS_ONLY_RESULT)
                emit_copy(instruction, position); /* it must fault before the flags are lost */
            emit_charge(owed + count, position);
            owed = -count;
            position.uncounted = owed + i;
        }
        if (i + 1 < count || is_copied(block->last_kind))
            emit_copy(instruction, position);
    }
    return owed + count;
}

static ExitReason reason_to_leave(const Scan *block)
{
    return block->last_kind == KIND_SYSCALL ? EXIT_SYSCALL
           : block->last_kind == KIND_PAUSE ? EXIT_PAUSE
                                            : block->obstacle;
}

static Sequel emit_block(const Scan *block, Int owed)
{
    const Fragment *fragment = begin_fragment(block, owed);
    Sequel sequel = {True, block->end, emit_instructions(block, owed)};
    if (is_transfer(block->last_kind)) {
        const Instruction *last = &block->instructions[block->count - 1];
        if (checks_stack_limit)
            emit_stack_limit_guard(last, block->last_kind, (Position){(Addr)last->bytes, sequel.owed - 1, 0});
        sequel = emit_transfer(last, block->last_kind, sequel.owed);
    } else if (reason_to_leave(block)) {
        emit_exit(&main_zone, (CacheExit){.position = {block->end, sequel.owed, 0}, reason_to_leave(block)});
        sequel.reached = False;
    }
    if (main_zone.next - fragment->code < JUMP_SIZE)
        EMIT(&main_zone, 0x0f, 0x1f, 0x44, 0, 0); /* nop */
    return sequel;
}

static void emit_chain(Scan *block, Int owed)
{
    Addr first = block->start;
    Sequel sequel = emit_block(block, owed);
    for (UInt length = 1; sequel.reached; length++) {
        Bool is_known = fragments_find(sequel.pc, sequel.owed) != NULL;
        Bool goes_back = sequel.pc >= first && sequel.pc < block->end;
        if (length == LONGEST_CHAIN || (is_known && (length > WORTH_COPYING_AGAIN || goes_back)) ||
            !scan(sequel.pc, SCAN_AHEAD, block)) {
            emit_link(&main_zone, sequel.pc, sequel.owed);
            return;
        }
        sequel = emit_block(block, sequel.owed);
    }
}

static void emit_single(const Scan *block)
{
    Fragment *fragment = begin_fragment(block, SINGLE);
    const Instruction *instruction = block->instructions;
    Kind kind = fragment->first_kind = block->count ? block->last_kind : KIND_ON_VEX;
    fragment->is_probed = probes_cover(block->start);
    Position start = {block->start, 0, 0};
    if (block->count)
        emit_watch_guards(instruction, start);
    if (is_transfer(kind)) {
        emit_single_transfer(instruction, kind);
        return;
    }
    if (is_copied(kind))
        emit_copy(instruction, start);
    emit_exit(&main_zone, (CacheExit){.position = {block->end, block->count, 0}, reason_to_leave(block)});
}

static void align_chain(void) { main_zone.next = (UChar *)VG_ROUNDUP(main_zone.next, CHAIN_ALIGNMENT); }

static Scan scanned;

const Fragment *cache_fragment(Addr start, Int owed)
{
    const Fragment *known = fragments_find(start, owed);
    if (known || !scan(start, owed == SINGLE ? SCAN_SINGLE : SCAN_BLOCK, &scanned))
        return known;
    if (owed == SINGLE) {
        emit_single(&scanned);
    } else {
        align_chain();
        emit_chain(&scanned, owed);
    }
    return fragments_find(start, owed);
}

const Fragment *cache_indirect_target(Addr start)
{
    if (!scan(start, SCAN_BLOCK, &scanned))
        return NULL;
    align_chain();
    emit_landing_pad(start);
    emit_chain(&scanned, 0);
    return fragments_find(start, 0);
}
