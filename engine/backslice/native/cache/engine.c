#include "cache/engine.h"

#include "cache/dispatch.h"
#include "cache/faults.h"
#include "cache/processor.h"
#include "cache/translate.h"
#include "clock.h"
#include "code.h"
#include "float/unit.h"
#include "guest.h"
#include "instrument.h"
#include "libvex_trc_values.h"

/* The core's scheduler measures a time slice in blocks. */
enum { INSTRUCTIONS_IN_A_BLOCK = 8 };

/* Leaving the cache costs about as much as VEX takes for this many instructions. Code that leaves
   all the time, as for a breakpoint in a tight loop, is faster on VEX. It moves there for a while
   once it has lost the time that translating it is likely to take. */
enum { DETOUR_COST = 60, VEX_STEP_COST = 250, MOST_LOSS = 30000000, STAY_ON_VEX = 50000000 };

/* What the core is told is the translation of an address for which VEX has none. */
#define NOT_TRANSLATED ((Addr)1)

static Bool has_cache;
static ULong loss, on_vex_until;

static void thread_started(ThreadId tid)
{
    faults_thread_started(tid);
    processor_thread_started(tid);
}

void engine_enable_cache(void)
{
    has_cache = processor_is_capable();
    if (!has_cache)
        return;
    cache_open();
    VG_(track_pre_thread_first_insn)(thread_started);
}

static Bool cache_is_in_charge(void)
{
    Bool is_vex_set_up = vex_control.guest_max_insns != 0; /* by its first translation */
    return has_cache && is_vex_set_up && clock_now >= on_vex_until && !instrument_needs_vex();
}

/* While the cache is in charge, VEX is only ever wanted for one instruction. */
Bool __wrap_vgPlain_translate(ThreadId tid, Addr start, Bool debugging, Int verbosity, ULong blocks_done,
                              Bool allow_redirection)
{
    Bool is_step = cache_is_in_charge();
    Int usual = vex_control.guest_max_insns;
    if (is_step)
        vex_control.guest_max_insns = 1;
    code_prepare_vex(start);
    Bool made = __real_vgPlain_translate(tid, start, debugging, verbosity, blocks_done, allow_redirection);
    if (is_step)
        vex_control.guest_max_insns = usual;
    return made;
}

/* The core wants a translation by VEX before it dispatches anything. */
Bool __wrap_vgPlain_search_transtab(Addr *code, UShort *sector, UShort *entry, Addr start, Bool cache)
{
    if (!code || !cache_is_in_charge())
        return __real_vgPlain_search_transtab(code, sector, entry, start, cache);
    *code = NOT_TRANSLATED;
    return True;
}

void __wrap_vgPlain_discard_translations(Addr start, ULong size, const HChar *who)
{
    if (size)
        cache_discard(start, size);
    __real_vgPlain_discard_translations(start, size, who);
}

/* Returns 0 where translating would raise a signal, which is the scheduler's business. */
static Addr vex_translation(Addr start)
{
    Addr code = 0;
    if (!__real_vgPlain_search_transtab(&code, NULL, NULL, start, True) &&
        guest_accessible(start, 1, VKI_PROT_EXEC) &&
        VG_(translate)(VG_(get_running_tid)(), start, False, 0, 0, True))
        __real_vgPlain_search_transtab(&code, NULL, NULL, start, True);
    return code;
}

Bool engine_vex_decodes(Addr instruction)
{
    if (code_may_change(instruction))
        __real_vgPlain_discard_translations(instruction, 1, "backslice");
    return vex_translation(instruction) && !blocks_starts_undecodable(instruction);
}

static void step_on_vex(HWord *result, GuestState *state)
{
    Addr code = vex_translation(state->guest_RIP);
    if (!code) {
        result[0] = TRC_NOT_TRANSLATED;
        return;
    }
    UInt blocks_left = state->host_EvC_COUNTER;
    state->host_EvC_COUNTER = 1;
    float_run_vex(result, state, code);
    state->host_EvC_COUNTER = blocks_left ? blocks_left - 1 : 0;
    if (result[0] == TRC_SLICE_OVER || result[0] == TRC_NOT_TRANSLATED || result[1]) {
        result[0] = VEX_TRC_JMP_BORING;
        result[1] = 0;
    }
}

static void weigh(const Dispatch *run, Outcome outcome)
{
    loss += run->detours * DETOUR_COST + (outcome == OUTCOME_NEEDS_VEX ? VEX_STEP_COST : 0);
    loss -= min_of(loss, run->done);
    if (loss > MOST_LOSS) {
        on_vex_until = clock_now + STAY_ON_VEX;
        loss = MOST_LOSS - MOST_LOSS / 8;
    }
}

static void run_in_cache(HWord *result, ThreadId tid, GuestState *state)
{
    ULong slice = (ULong)state->host_EvC_COUNTER * INSTRUCTIONS_IN_A_BLOCK;
    Dispatch run = {.state = state, .budget = *clock_budget(state), .slice = slice};
    Outcome outcome = OUTCOME_NEEDS_VEX;
    if (processor_acquire(tid, state)) {
        outcome = dispatch(&run);
        processor_release(state);
    }
    *clock_budget(state) -= run.done;
    state->host_EvC_COUNTER = (slice - min_of(slice, run.done)) / INSTRUCTIONS_IN_A_BLOCK;
    weigh(&run, outcome);

    if (outcome == OUTCOME_NEEDS_VEX || (outcome == OUTCOME_FAULT && faults_latest_is_guarded())) {
        step_on_vex(result, state);
    } else if (outcome == OUTCOME_PAUSE) {
        result[0] = VEX_TRC_JMP_YIELD;
    } else if (outcome == OUTCOME_SYSCALL) {
        slot_set(tid, SLOT_IN_SYSCALL, True);
        result[0] = VEX_TRC_JMP_SYS_SYSCALL;
    } else {
        slot_set(tid, SLOT_UNCOUNTED, 0);
        if (outcome == OUTCOME_FAULT)
            faults_deliver(state);
        result[0] = VEX_TRC_JMP_BORING;
    }
}

void __wrap_vgPlain_disp_run_translations(HWord *result, GuestState *state, Addr code)
{
    if (cache_is_in_charge())
        run_in_cache(result, VG_(get_running_tid)(), state);
    else if (code == NOT_TRANSLATED)
        result[0] = VEX_TRC_JMP_BORING;
    else
        float_run_vex(result, state, code);
}
