#include "cache/dispatch.h"

#include "cache/classify.h"
#include "cache/counters.h"
#include "cache/stepping.h"
#include "cache/translate.h"
#include "clock.h"
#include "shared/guards.h"
#include "stops/probes.h"
#include "stops/step.h"
#include "stops/watch.h"

/* The busiest counter runs out this many times in a slice, and each time the slice may end. */
enum { LOOKS_IN_A_SLICE = 4 };

static CacheExit run_from(Dispatch *run, const UChar *code)
{
    GuestState *state = run->state;
    for (;;) {
        processor_run(state, code);
        CacheExit exit = *exit_taken();
        for (UInt spilled = exit.position.spilled; spilled; spilled &= spilled - 1)
            general_registers(state)[__builtin_ctz(spilled)] = processor.spills[__builtin_ctz(spilled)];
        state->guest_RIP = exit.reason == EXIT_INDIRECT ? processor.address : exit.position.pc;
        if (exit.reason == EXIT_CHANGED)
            cache_discard(exit.position.pc, exit.amount);
        if (exit.reason != EXIT_NEAR_WATCH)
            return exit;
        run->detours++;
        if (watch_distance(processor.address, exit.amount, exit.subject, False) < exit.amount) {
            exit.reason = EXIT_TO_VEX;
            return exit;
        }
        code = exit.code;
    }
}

/* Where an exit leads within the cache. NULL if its target is not executable. */
static const UChar *follow(const CacheExit *exit, Addr pc)
{
    Bool emptied = cache_make_room();
    const Fragment *target = exit->reason == EXIT_INDIRECT ? cache_indirect_target(pc)
                                                           : cache_fragment(pc, exit->position.uncounted);
    if (target && exit->reason == EXIT_UNLINKED && exit->code && !emptied)
        retarget(exit->code, target->code);
    return target ? target->code : NULL;
}

/* Runs linked code, and returns why it left. After EXIT_COUNTER the flags are lost until the next
   instruction has run, and the budget has room for that one. */
static ExitReason run_freely(Dispatch *run)
{
    counters_deal(run->budget - run->done - MOST_OWED - 1, run->slice / LOOKS_IN_A_SLICE);
    CacheExit exit = {.reason = EXIT_UNLINKED};
    for (;;) {
        const UChar *code = exit.code;
        if (exit.reason == EXIT_COUNTER) {
            counters_refund(&exit);
            if (run->done + counters_charged() >= run->slice || !counters_refill(&exit))
                break;
        } else if (exit.reason >= EXIT_SINGLY) {
            break;
        } else if (!(code = follow(&exit, run->state->guest_RIP))) {
            exit.reason = EXIT_TO_VEX;
            break;
        }
        exit = run_from(run, code);
    }
    run->done += counters_charged() + exit.position.uncounted;
    return exit.reason;
}

/* How many rounds of a string instruction can run before one may touch a watch. */
static ULong unwatched_rounds(const GuestState *state, const Instruction *instruction, ULong rounds)
{
    enum { DIRECTION_FLAG = 0x400 };
    UInt size = !(instruction->opcode & 1)          ? 1
                : instruction->rex & REX_W          ? 8
                : instruction->prefixes & PREFIX_66 ? 2
                                                    : 4;
    Bool down = processor.flags & DIRECTION_FLAG ? True : False;
    SizeT span = rounds * size, before = down ? span - size : 0;
    return min_of(watch_distance(state->guest_RSI - before, span, ACCESS_READ, down),
                  watch_distance(state->guest_RDI - before, span, ACCESS_READ | ACCESS_WRITE, down)) /
           size;
}

/* On the clock each round of `rep` is an instruction, and so is finding that none is left. */
static ExitReason run_rounds(Dispatch *run, const Fragment *fragment)
{
    enum { ZERO_FLAG = 0x40, MOST_ROUNDS = 1 << 24 };
    GuestState *state = run->state;
    Instruction instruction;
    decode((const UChar *)fragment->start, fragment->size, &instruction);
    Bool one_by_one = fragment->is_probed || run->shown;
    ULong wanted = state->guest_RCX;
    ULong allowed = min_of(min_of(wanted, run->budget - run->done), one_by_one ? 1 : MOST_ROUNDS);
    if (watch_checked_access() && !(allowed = unwatched_rounds(state, &instruction, allowed)))
        return EXIT_TO_VEX;

    state->guest_RCX = allowed;
    CacheExit exit = run_from(run, fragment->code);
    ULong rounds = allowed - state->guest_RCX;
    state->guest_RCX = wanted - rounds;
    run->done += rounds;
    Bool compares = (instruction.opcode & 0xf6) == 0xa6;
    Bool decided = compares && !(processor.flags & ZERO_FLAG) == !(instruction.prefixes & PREFIX_F2);
    if (!decided)
        state->guest_RIP = fragment->start;
    return exit.reason;
}

/* Returns whether a probe wants to stop before the instruction. */
static Bool stops_at_probe(Dispatch *run, const Fragment *fragment)
{
    run->detours++;
    processor_update(run->state);
    return probes_visit_before(run->state, clock_now + run->done, block_end_of(fragment->first_kind),
                               fragment->start + fragment->size);
}

/* Runs one instruction. EXIT_SINGLY means that a probe has stopped it. */
static ExitReason run_singly(Dispatch *run)
{
    cache_make_room();
    const Fragment *fragment = cache_fragment(run->state->guest_RIP, SINGLE);
    if (!fragment || fragment->first_kind == KIND_ON_VEX)
        return EXIT_TO_VEX;
    if (fragment->is_probed && stops_at_probe(run, fragment))
        return EXIT_SINGLY;
    if (guards_are_open()) /* by a probe that read shared memory */
        return EXIT_TO_VEX;
    if (fragment->first_kind == KIND_REPEAT && run->state->guest_RCX)
        return run_rounds(run, fragment);
    CacheExit exit = run_from(run, fragment->code);
    run->done += exit.position.uncounted;
    return exit.reason;
}

/* Runs until a counter or an instruction needs care, and then runs that instruction. */
static ExitReason run_on(Dispatch *run)
{
    run->near_deadline |= run->budget - run->done <= MOST_OWED + 1;
    ExitReason reason = run->near_deadline ? EXIT_SINGLY : run_freely(run);
    run->near_deadline |= reason == EXIT_COUNTER;
    return reason == EXIT_COUNTER || reason == EXIT_SINGLY ? run_singly(run) : reason;
}

/* Runs an instruction of a block that the step has seen. */
static ExitReason run_shown(Dispatch *run)
{
    ExitReason reason = run_singly(run);
    run->detours++;
    run->shown = reason == EXIT_CHANGED ? 0 : run->shown - 1;
    return reason;
}

static ExitReason advance(Dispatch *run)
{
    if (!run->shown && step_follows_running_thread() && !stepping_show_block(run))
        return run->done < run->budget ? EXIT_TO_VEX : EXIT_SINGLY;
    return run->shown ? run_shown(run) : run_on(run);
}

Outcome dispatch(Dispatch *run)
{
    stepping_begin();
    while (run->done < run->budget) {
        if (run->done >= run->slice && !run->shown)
            return OUTCOME_SLICE_OVER;
        ExitReason reason = advance(run);
        if (reason == EXIT_SYSCALL)
            run->state->guest_RCX = run->state->guest_RIP;
        switch (reason) {
        case EXIT_SINGLY:
            return OUTCOME_STOPPED;
        case EXIT_TO_VEX:
            return OUTCOME_NEEDS_VEX;
        case EXIT_FAULT:
            return OUTCOME_FAULT;
        case EXIT_SYSCALL:
        case EXIT_PAUSE:
            if (instrument_options.real_syscalls)
                return reason == EXIT_SYSCALL ? OUTCOME_SYSCALL : OUTCOME_PAUSE;
            break;
        default:
            break;
        }
    }
    return OUTCOME_STOPPED;
}
