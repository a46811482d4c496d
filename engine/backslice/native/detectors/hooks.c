#include "detectors/hooks.h"

#include "detectors/allocators.h"
#include "detectors/containers.h"
#include "detectors/contracts.h"
#include "detectors/judge.h"
#include "detectors/races/sync.h"
#include "detectors/variables.h"

enum { MOST_HOOKS_AT_ONCE = 8 };

typedef struct Hooks {
    struct Hooks *next; /* this and the key are the hash table's */
    Addr address;
    UInt count;
    HookSpec specs[MOST_HOOKS_AT_ONCE];
} Hooks;

static VgHashTable *hooks;
static CodeRange *ranges;
static ULong range_count;

static Bool repeats(const HookSpec *spec, const HookSpec *earlier)
{
    return spec->kind == earlier->kind &&
           (spec->kind != HOOK_FUNCTION || spec->detail == earlier->detail);
}

static void add(HookSpec spec)
{
    Hooks *here = VG_(HT_lookup)(hooks, spec.address);
    if (!here) {
        here = VG_(calloc)("hooks", 1, sizeof *here);
        here->address = spec.address;
        VG_(HT_add_node)(hooks, here);
    }
    for (UInt i = 0; i < here->count; i++)
        if (repeats(&spec, &here->specs[i]))
            return;
    if (here->count < MOST_HOOKS_AT_ONCE)
        here->specs[here->count++] = spec;
}

void hooks_replace(const CodeSetup *setup)
{
    if (!hooks)
        hooks = VG_(HT_construct)("hooks");
    range_count = setup->range_count;
    ranges = VG_(realloc)("ranges", ranges, (range_count + 1) * sizeof *ranges);
    VG_(memcpy)(ranges, setup + 1, range_count * sizeof *ranges);
    const HookSpec *specs = (const HookSpec *)((const CodeRange *)(setup + 1) + range_count);
    for (ULong i = 0; i < setup->hook_count; i++)
        add(specs[i]);
}

void hooks_forget(Addr start, SizeT size)
{
    if (!hooks || !code_is(start, CODE_SYSTEM | CODE_PROGRAM))
        return;
    layouts_forget(start, size);
    VG_(HT_ResetIter)(hooks);
    for (Hooks *here; (here = VG_(HT_Next)(hooks));)
        if (here->address - start < size)
            here->count = 0;
}

Bool hooks_exist_at(Addr address)
{
    const Hooks *here = hooks ? VG_(HT_lookup)(hooks, address) : NULL;
    return here && here->count;
}

Bool code_is(Addr address, UInt kind)
{
    for (const CodeRange *range = ranges; range < ranges + range_count; range++)
        if (range->kind & kind && range->start <= address && address < range->end)
            return True;
    return False;
}

/* A function's first instruction can also be the top of a loop. */
static Bool is_entered(const HookSpec *spec, Addr slot)
{
    for (const Activation *call = track->hooked.top; call->slot == slot; call--)
        if (call->hook.address == spec->address && repeats(spec, &call->hook))
            return True;
    return False;
}

static void take_arguments(Activation *call, const GuestState *state)
{
    const GuestState *tags = state + 2;
    const ULong values[] = {state->guest_RDI, state->guest_RSI, state->guest_RDX,
                            state->guest_RCX, state->guest_R8,  state->guest_R9};
    const ULong their_tags[] = {tags->guest_RDI, tags->guest_RSI, tags->guest_RDX,
                                tags->guest_RCX, tags->guest_R8,  tags->guest_R9};
    for (UInt i = 0; i < ARGUMENTS; i++) {
        call->values[i] = values[i];
        call->tags[i] = their_tags[i];
    }
    call->values[RESULT] = call->tags[RESULT] = 0;
}

/* Most calls of these functions need no following, and there are very many. */
static Bool is_harmless(const HookSpec *spec, const GuestState *state)
{
    if (spec->kind == HOOK_DESTRUCTOR)
        return !variables_destroyed_by(state->guest_RDI, state[2].guest_RDI);
    return spec->kind == HOOK_ELEMENT && !containers_may_overrun(spec, state);
}

void hooks_enter(const GuestState *state, Addr pc, ULong clock)
{
    const Hooks *here = VG_(HT_lookup)(hooks, pc);
    for (const HookSpec *spec = here->specs; spec < here->specs + here->count; spec++) {
        /* What malloc does with its own functions is its own business. */
        Bool nested = spec->kind == HOOK_CONTRACT ? !frames_are_judged(track)
                                                  : track->hooked.top->within & WITHIN_MALLOC;
        if ((nested && !(spec->flags & HOOK_INDIRECT)) || is_harmless(spec, state) ||
            is_entered(spec, state->guest_RSP))
            continue;
        Activation *call = frames_activate(state->guest_RSP);
        call->hook = *spec;
        call->clock = clock;
        take_arguments(call, state);
        if (spec->flags & HOOK_INDIRECT)
            continue;
        if (spec->kind == HOOK_FUNCTION)
            judge_function(POINT_CALL, call, pc, clock);
        else if (spec->kind == HOOK_CONTRACT)
            contracts_enter(call, state);
        else if (spec->kind == HOOK_SYNC)
            sync_enter(call);
        else if (spec->kind == HOOK_INTERNAL)
            call->within |= WITHIN_MALLOC;
        else if (spec->kind <= HOOK_USABLE_SIZE)
            allocators_enter(call, state);
    }
}

/* A stripped library does not name the variants of an ifunc, but its resolver returns one. That
   cannot have run yet, so no translation of it needs discarding. */
static void resolved(HookSpec spec, Addr implementation)
{
    spec.address = implementation;
    spec.flags &= ~HOOK_INDIRECT;
    add(spec);
}

void hooks_return(const GuestState *state, Addr pc, Addr slot, ULong clock)
{
    if (track->hooked.top->slot < slot)
        frames_unwind(slot);
    while (track->hooked.top->slot == slot) {
        Activation *call = track->hooked.top--;
        call->values[RESULT] = state->guest_RAX;
        call->tags[RESULT] = state[2].guest_RAX;
        if (call->hook.flags & HOOK_INDIRECT)
            resolved(call->hook, state->guest_RAX);
        else if (call->hook.kind == HOOK_FUNCTION)
            judge_function(POINT_RET, call, pc, clock);
        else if (call->hook.kind == HOOK_CONTRACT)
            contracts_leave(call);
        else if (call->hook.kind == HOOK_SYNC)
            sync_leave(call, clock);
        else if (call->hook.kind == HOOK_DESTRUCTOR)
            variables_destroy(call);
        else if (call->hook.kind == HOOK_ELEMENT)
            containers_leave(call);
        else if (call->hook.kind && call->hook.kind <= HOOK_USABLE_SIZE)
            allocators_leave(call);
    }
    frames_return(slot);
}
