#include "stops/watch.h"

#include "clock.h"
#include "control.h"
#include "guest.h"
#include "ir.h"
#include "stops/hits.h"

/* Generated code looks an access's first byte up in a filter, with a byte for each cell of
   memory, and calls us only when that is set. Wider accesses than the reach skip the filter. */
enum { CELL_SHIFT = 3, FILTER_SIZE = 1 << 18, FILTER_REACH = 8, FILTER_WIDE_REACH = 32 };
enum { NEAR_NARROW = 1, NEAR_WIDE = 2 };
static UChar filter[FILTER_SIZE];

enum { LOW_BITS_SIZE = 1 << 16, SMALLEST_REACH = 4, REACH_COUNT = 4 };
static UChar low_bits_filters[REACH_COUNT][LOW_BITS_SIZE]; /* each for twice the size */

typedef struct {
    AddressRange span;
    UInt access;
    UInt probe;
    ULong after_last_hit;
} Watch;

static Watch *watches;
static UInt watch_count;
static UInt wanted_access;

/* What the translations were made for. Leaving at once after a hit keeps every register exact
   after every access, which a run that only collects hits need not pay for. */
static UInt instrumented_access;
static Bool instrumented_to_leave;
static Bool instruction_is_watched;

static void check(UInt thread, Addr address, SizeT size, UInt flags, ULong clock,
                  const ULong instruction[2])
{
    for (Watch *watch = watches; watch < watches + watch_count; watch++) {
        if (address >= watch->span.end || address + size <= watch->span.start ||
            !(flags & watch->access) || watch->after_last_hit == clock + 1)
            continue;
        watch->after_last_hit = clock + 1;
        HitRecord record = {watch->probe, clock, thread, max_of(address, watch->span.start),
                            flags & (watch->access | HIT_BY_SYSCALL), 0};
        hits_add(&record, instruction, watch->access & WATCH_LOCATES ? 2 : 0);
    }
}

static void check_from_block(Addr address, ULong size, ULong access, ULong clock, Addr start,
                             Addr end)
{
    check(guest_thread, address, size, access, clock, (ULong[]){start, end});
}

void watch_syscall_access(UInt thread, Addr address, SizeT size, UInt access)
{
    if (size && clock_now)
        check(thread, address, size, access | HIT_BY_SYSCALL, clock_now - 1, (ULong[]){0, 0});
}

static IRExpr *near_a_watch(IRSB *out, const MemoryAccess *access)
{
    IRExpr *cell = ir_binary(out, Iop_Shr64, access->address, IRExpr_Const(IRConst_U8(CELL_SHIFT)));
    IRExpr *index = ir_binary(out, Iop_And64, cell, ir_constant(FILTER_SIZE - 1));
    IRExpr *entry = ir_load(out, Ity_I8, ir_binary(out, Iop_Add64, index, ir_constant((Addr)filter)));
    IRExpr *bit = ir_constant(access->size <= FILTER_REACH ? NEAR_NARROW : NEAR_WIDE);
    IRExpr *near = ir_binary(out, Iop_And64, ir_bind(out, IRExpr_Unop(Iop_8Uto64, entry)), bit);
    return ir_binary(out, Iop_CmpNE64, near, ir_constant(0));
}

/* After the access, so that one which faults does not hit. */
static void instrument_access(Builder *builder, const IRStmt *statement)
{
    MemoryAccess access;
    if (!instrumented_access || !ir_memory_access(builder->in, statement, &access) ||
        !(access.access & instrumented_access))
        return;
    IRSB *out = builder->out;
    IRExpr *guard = access.guard;
    if (!guard && access.size <= FILTER_WIDE_REACH)
        guard = near_a_watch(out, &access);
    ir_call(out, guard, "check_from_block", check_from_block,
            mkIRExprVec_6(access.address, ir_constant(access.size), ir_constant(access.access),
                          builder_clock(builder),
                          ir_constant(block_address(builder->block, builder->index)),
                          ir_constant(block_address(builder->block, builder->index + 1))));
    instruction_is_watched = True;
}

static IRExpr *stop_requested(IRSB *out)
{
    IRExpr *reason = ir_load(out, Ity_I64, ir_constant((Addr)&control_report.reason));
    return ir_binary(out, Iop_CmpNE64, reason, ir_constant(0));
}

static void leave_after_hit(Builder *builder)
{
    /* The access may have been the last instruction of another block. */
    if (instrumented_to_leave && (instruction_is_watched || builder->index == 0))
        builder_leave_if(builder, stop_requested(builder->out));
    instruction_is_watched = False;
}

const Instrumenter watch_instrumenter = {.before_instruction = leave_after_hit,
                                         .after_statement = instrument_access};

static void mark_filter(AddressRange span, SizeT reach, UChar bit)
{
    Addr first = (span.start - min_of(span.start, reach - 1)) >> CELL_SHIFT;
    Addr last = min_of((span.end - 1) >> CELL_SHIFT, first + FILTER_SIZE);
    for (Addr cell = first; cell <= last; cell++)
        filter[cell % FILTER_SIZE] |= bit;
}

static void mark_low_bits(AddressRange span, UChar value)
{
    for (UInt i = 0; i < REACH_COUNT; i++) {
        SizeT before = (SMALLEST_REACH << i) - 1;
        for (SizeT j = 0; j < min_of(before + span.end - span.start, LOW_BITS_SIZE); j++)
            low_bits_filters[i][(span.start - before + j) % LOW_BITS_SIZE] = value;
    }
}

UInt watch_checked_access(void) { return instrumented_access; }

const UChar *watch_filter_by_low_bits(UInt size)
{
    return low_bits_filters[__builtin_ctz(size / SMALLEST_REACH)];
}

SizeT watch_distance(Addr address, SizeT size, UInt access, Bool from_highest)
{
    SizeT distance = size;
    Addr end = address + size;
    for (const Watch *watch = watches; watch < watches + watch_count; watch++)
        if (access & watch->access && address < watch->span.end && end > watch->span.start)
            distance = min_of(distance, from_highest ? end - min_of(end, watch->span.end)
                                                     : max_of(address, watch->span.start) - address);
    return distance;
}

void watch_replace(const Probe *probes, UInt count)
{
    if (watch_count)
        VG_(memset)(filter, 0, sizeof filter);
    for (UInt i = 0; i < watch_count; i++)
        mark_low_bits(watches[i].span, False);
    watches = VG_(realloc)("watches", watches, (count + 1) * sizeof *watches);
    watch_count = wanted_access = 0;
    for (UInt i = 0; i < count; i++) {
        if (probes[i].spec->kind != PROBE_WATCH || probes[i].ranges.count == 0)
            continue;
        Watch watch = {probes[i].ranges.range[0], probes[i].spec->access, i, 0};
        watches[watch_count++] = watch;
        wanted_access |= watch.access & (ACCESS_READ | ACCESS_WRITE);
        mark_filter(watch.span, FILTER_REACH, NEAR_NARROW);
        mark_filter(watch.span, FILTER_WIDE_REACH, NEAR_WIDE);
        mark_low_bits(watch.span, True);
    }
}

/* Translating a program's busy code again costs about as much as this many checked instructions,
   so a shorter run keeps checks that it does not need. */
enum { WORTH_TRANSLATING = 20000000 };

void watch_prepare(void)
{
    Bool leave = wanted_access && control_run.max_hits == 1;
    Bool lacking = (wanted_access & ~instrumented_access) || (leave && !instrumented_to_leave);
    Bool surplus = wanted_access != instrumented_access || leave != instrumented_to_leave;
    if (lacking || (surplus && control_run.until > clock_now + WORTH_TRANSLATING &&
                    !(control_run.flags & RUN_TO_CHECK))) {
        instrumented_access = wanted_access;
        instrumented_to_leave = leave;
        blocks_discard_all();
    }
}
