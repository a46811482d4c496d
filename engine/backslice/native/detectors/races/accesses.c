#include "detectors/races/accesses.h"

#include "detectors/hooks.h"
#include "detectors/races/sync.h"
#include "detectors/stacks.h"
#include "protocol.h"

/* The C library guards its own data with locks that order nothing for the program. */
enum { UNFOLLOWED = CODE_TRUSTED | CODE_RUNTIME };

typedef struct {
    Addr pc;
    UShort size;
    UInt callers, locks, context; /* as they last were */
} Site;

Bool accesses_are_followed;

static UInt context_number(const AccessContext *context)
{
    return stacks_intern((const Addr *)context, sizeof *context / sizeof(Addr));
}

/* Blocks are not kept in order, so the search is rationed to a fraction of the run's length. */
static HeapBlock *block_around(Addr address, ULong clock)
{
    enum { FREE_STEPS = 1 << 24 };
    static ULong steps;
    if (steps > FREE_STEPS + clock / 4)
        return NULL;
    steps += detect_status.records;
    return heap_latest_around(address);
}

static void visit(Point *point, VisitKind kind, UInt context)
{
    Lane *lane = point->thread->lane;
    sync_catch_up(lane, point->clock);
    lane->in_unseen_call = False;
    Conflict conflict = history_visit(lane, point->pointer, point->width, kind,
                                      (Visit){order_stamp(lane, point->clock), context});
    if (!conflict.earlier.stamp || code_is(conflict.address, CODE_SYSTEM))
        return;
    point->kind = POINT_RACE;
    point->pointer = conflict.address;
    point->block = block_around(conflict.address, point->clock);
    point->race = &(Race){.writes = kind != VISIT_READ,
                          .context = context,
                          .rival_writes = conflict.wrote,
                          .rival_context = conflict.earlier.context,
                          .rival_clock = conflict.earlier.stamp >> LANE_BITS,
                          .rival_thread = order_thread_at(conflict.earlier.stamp)};
    judge(point);
}

static __attribute__((noinline)) void follow_slowly(Site *site, Addr address, ULong clock,
                                                    VisitKind kind)
{
    const Lane *lane = track->lane;
    if (site->callers != frames_callers() || site->locks != lane->locks) {
        site->callers = frames_callers();
        site->locks = lane->locks;
        site->context = context_number(&(AccessContext){site->pc, site->callers, site->locks, 0, 0});
    }
    if (kind != VISIT_ATOMIC && history_try(lane, address, site->size, kind == VISIT_WRITE,
                                            (Visit){order_stamp(lane, clock), site->context}))
        return;
    Point point = {.thread = track, .pc = site->pc, .clock = clock, .pointer = address,
                   .width = site->size, .source_kind = SOURCE_BASE_REGISTER, .source_clock = clock};
    visit(&point, kind, site->context);
}

static inline __attribute__((always_inline)) void follow(Site *site, Addr address, ULong clock,
                                                         VisitKind kind)
{
    if (!frames_are_judged(track))
        return;
    const Lane *lane = track->lane;
    if (kind == VISIT_ATOMIC || site->callers != track->calls.top->callers || site->locks != lane->locks ||
        !history_try(lane, address, site->size, kind == VISIT_WRITE,
                     (Visit){order_stamp(lane, clock), site->context}))
        follow_slowly(site, address, clock, kind);
}

static void on_read(Site *site, Addr address, ULong clock)
{
    follow(site, address, clock, VISIT_READ);
}

static void on_write(Site *site, Addr address, ULong clock)
{
    follow(site, address, clock, VISIT_WRITE);
}

static void on_atomic(Site *site, Addr address, ULong clock)
{
    follow(site, address, clock, VISIT_ATOMIC);
}

typedef enum { ORDINARY, LOCKED, FENCED, STACK_UPKEEP } InstructionKind;

static InstructionKind classify(const UChar *code, const UChar *end)
{
    enum { LOCK = 0xf0, EXCHANGE = 0x86, PUSH = 0x50, CALL = 0xe8, RETURN = 0xc3, LEAVE = 0xc9 };
    for (; *code && VG_(strchr)("\xf0\xf2\xf3\x2e\x3e\x26\x36\x64\x65\x66\x67", *code); code++)
        if (*code == LOCK)
            return LOCKED;
    code += (*code & 0xf0) == 0x40;
    if ((*code & 0xf0) == PUSH || *code == CALL || *code == RETURN || *code == LEAVE)
        return STACK_UPKEEP;
    /* Before version 11, gcc made a sequentially consistent store of a move and an `mfence`. */
    Bool fenced = guest_accessible((Addr)end, 3, VKI_PROT_READ) == 3 &&
                  VG_(memcmp)(end, "\x0f\xae\xf0", 3) == 0;
    return (*code & ~1) == EXCHANGE ? LOCKED : fenced ? FENCED : ORDINARY;
}

void accesses_instrument(Builder *builder, const MemoryAccess *access)
{
    Addr pc = block_address(builder->block, builder->index);
    if (!accesses_are_followed || code_is(pc, UNFOLLOWED))
        return;
    InstructionKind instruction =
        classify((const UChar *)pc, (const UChar *)block_address(builder->block, builder->index + 1));
    /* VEX makes of a locked instruction a load, and then a compare-and-swap. */
    if (instruction == STACK_UPKEEP || (instruction == LOCKED && access->access == ACCESS_READ))
        return;
    void *helper = access->access == ACCESS_READ ? on_read
                   : instruction == ORDINARY     ? on_write
                                                 : on_atomic;
    Site *site = VG_(perm_malloc)(sizeof *site, 8);
    *site = (Site){.pc = pc, .size = access->size, .callers = ~0U};
    ir_call(builder->out, access->guard, "on_access", helper,
            mkIRExprVec_3(ir_constant((Addr)site), access->address, builder_clock(builder)));
}

void accesses_by_callee(const Point *point, VisitKind kind)
{
    const Track *thread = point->thread;
    Addr caller = thread->calls.top->tail_call ? thread->calls.top->tail_call : thread->calls.top->return_address;
    if (!accesses_are_followed || !frames_are_judged(thread) || code_is(caller, UNFOLLOWED))
        return;
    Point copy = *point;
    if (copy.width > VKI_PAGE_SIZE) /* a wild length ends at the first fault */
        copy.width = guest_accessible(copy.pointer, copy.width, VKI_PROT_READ);
    UInt callers = thread == track ? frames_callers() : frames_stack(thread, 0, ALLOCATION_DEPTH);
    AccessContext context = {point->pc, callers, thread->lane->locks, point->agent, point->detail};
    visit(&copy, kind, context_number(&context));
}
