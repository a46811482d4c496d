#include "stops/step.h"

#include "clock.h"
#include "control.h"
#include "guest.h"
#include "ir.h"
#include "stops/ranges.h"
#include "stops/trail.h"

static ULong stepping;
static AddressRange *range_storage;
static Ranges within, enter;
static StepState step;
static ULong goal = NEVER;

/* How the latest block ends, which counts only if it does get to its end. */
static struct {
    BlockEnd end;
    Addr start;
    ULong clock;
} ending;

_Static_assert(sizeof step == sizeof control_run.step, "Run and Stopped must hold a StepState");

static Bool is_stepping(UInt thread) { return stepping && thread == control_run.thread; }
static Bool backward(void) { return (control_run.flags & RUN_TRAIL) != 0; }
static Bool any_instruction(void) { return (control_run.flags & RUN_ANY_INSTRUCTION) != 0; }

static void settle(ULong clock, Addr sp)
{
    BlockEnd end = ending.end;
    ending.end = ENDS_PLAIN;
    if (end == ENDS_PLAIN || clock != ending.clock)
        return;
    if (backward() && end == ENDS_IN_CALL) {
        trail_call(clock - 1, sp);
    } else if (backward()) {
        trail_return(clock - 1, sp, ranges_contain(enter, ending.start));
    } else if (end == ENDS_IN_CALL) {
        step.frame_base = sp + 8;
        step.in_call = True;
    } else {
        step.returned = True;
    }
}

/* Whether the block is of the step's own frame, an outer one, or a callee to be entered. */
static Bool leaves_calls(Addr pc, Addr sp)
{
    if (step.signalled) {
        step.handler_base = sp + 16;
        step.handler_low = guest_handler_floor(sp, step.handler_low);
        step.signalled = False;
    }
    if (sp > step.handler_low && sp < step.handler_base)
        return False;
    step.handler_base = 0;
    if (sp >= step.frame_base) {
        step.frame_base = step.in_call = 0;
        return True;
    }
    step.returned = step.in_call && sp + 8 == step.frame_base && ranges_contain(enter, pc);
    return step.returned;
}

/* Returns whether the way that the block ends matters. */
static Bool visit_forward(const Block *block, UInt count, ULong clock, Addr sp)
{
    if (!step.first)
        step.first = clock + 1;
    if (!any_instruction() && !leaves_calls(block->start, sp))
        return False;
    for (UInt i = 0; i < count && goal == NEVER; i++)
        if (clock + i >= step.first &&
            (step.returned || !ranges_contain(within, block_address(block, i))))
            goal = clock + i;
    return True;
}

static void visit(const Block *block, UInt count, ULong clock, Addr sp)
{
    settle(clock, sp);
    Bool ending_matters = True;
    if (backward())
        trail_visit(block, count, clock, sp, within);
    else
        ending_matters = visit_forward(block, count, clock, sp);
    if (ending_matters && !any_instruction()) {
        ending.end = block->end;
        ending.start = block->start;
        ending.clock = clock + block->count;
    }
}

static void visit_from_block(const Block *block, GuestState *state)
{
    ULong budget = *clock_budget(state);
    if (guest_thread != control_run.thread || budget == 0)
        return;
    visit(block, min_of(block->count, budget), clock_deadline - budget, state->guest_RSP);
    if (goal < clock_deadline)
        clock_stop_early(state, goal);
}

Bool step_follows_running_thread(void) { return is_stepping(guest_thread); }

ULong step_visit_block(const Block *block, ULong clock, ULong budget, Addr sp)
{
    visit(block, min_of(block->count, budget), clock, sp);
    return min_of(budget, goal - clock);
}

Addr step_passes_over_below(void)
{
    Bool is_simple = !backward() && !any_instruction() && !enter.count && !step.handler_base;
    return is_simple ? step.frame_base : 0;
}

void step_instrument(IRSB *out, const Block *block)
{
    IRExpr *active = ir_load(out, Ity_I64, ir_constant((Addr)&stepping));
    ir_call(out, ir_binary(out, Iop_CmpNE64, active, ir_constant(0)), "visit_from_block",
            visit_from_block, mkIRExprVec_2(ir_constant((Addr)block), IRExpr_GSPTR()));
}

static void stop_if_at_goal(void)
{
    if (goal == clock_now)
        control_report.reason = STOP_STEP;
    goal = NEVER; /* one further on is found again when its block is entered */
}

/* If the first instruction has not run after all, it may do so at another clock. */
static void forget_unstarted(void)
{
    if (step.first == clock_now + 1)
        step.first = 0;
}

void step_thread_stopped(Addr sp)
{
    if (!is_stepping(guest_thread))
        return;
    settle(clock_now, sp);
    stop_if_at_goal();
    forget_unstarted();
}

void step_visit_instruction(const GuestState *state)
{
    if (!is_stepping(guest_thread))
        return;
    union {
        Block block;
        UChar room[sizeof(Block) + sizeof(UShort)];
    } one = {.room = {0}};
    one.block.start = state->guest_RIP;
    one.block.count = 1;
    visit(&one.block, 1, clock_now, state->guest_RSP);
    stop_if_at_goal();
}

void step_signal_delivered(UInt thread, Addr sp)
{
    if (!is_stepping(thread) || any_instruction())
        return;
    if (backward()) {
        trail_signal(sp);
    } else if (!step.signalled && !(sp > step.handler_low && sp < step.handler_base)) {
        step.signalled = True;
        step.handler_low = sp;
    }
}

void step_signal_returning(UInt thread, Addr sp)
{
    if (is_stepping(thread) && backward() && !any_instruction())
        trail_signal_return(sp);
}

void step_thread_exited(UInt thread)
{
    if (is_stepping(thread) && !backward())
        control_request_stop(STOP_THREAD_EXIT);
}

void step_begin(const AddressRange *ranges)
{
    SizeT size = (control_run.within_count + control_run.enter_count) * sizeof *ranges;
    range_storage = VG_(realloc)("step", range_storage, size + 1);
    copy_bytes(range_storage, ranges, size);
    within = (Ranges){range_storage, control_run.within_count};
    enter = (Ranges){range_storage + within.count, control_run.enter_count};
    copy_bytes(&step, control_run.step, sizeof step);
    stepping = control_run.flags & (RUN_STEP | RUN_TRAIL);
    if (!(control_run.flags & RUN_CONTINUE_TRAIL))
        trail_begin();
}

void step_end(const GuestState *state, Stopped *report)
{
    forget_unstarted();
    copy_bytes(report->step, &step, sizeof step);
    if (stepping && backward())
        trail_end(is_stepping(guest_thread) && !any_instruction() ? state->guest_RSP : 0,
                  control_run.frame_base, report);
}
