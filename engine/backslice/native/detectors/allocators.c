#include "detectors/allocators.h"

#include "detectors/hooks.h"
#include "detectors/races/accesses.h"
#include "detectors/stacks.h"

static Bool is_custom(const Activation *call) { return (call->hook.flags & HOOK_CUSTOM) != 0; }

static ULong argument(const Activation *call, UInt number, ULong otherwise)
{
    return number ? call->values[number - 1] : otherwise;
}

static Occasion occasion(const Activation *call, UInt which)
{
    return (Occasion){call->clock, track->thread, which, call->stack};
}

/* The block that the program means. After a stale pointer's memory is reused, that is not the one
   that the allocator will free. */
static HeapBlock *meant_block(Addr pointer, ULong tag, Bool custom)
{
    HeapBlock *tagged = heap_block_of(pointer, tag), *here = heap_starting_at(pointer, custom);
    if (!tagged || tagged->custom != custom)
        return here;
    return here && heap_is_live(here) && pointer - tagged->start > tagged->size ? here : tagged;
}

static void judge_release(const Activation *call, Addr pointer, HeapBlock *block)
{
    /* A thread that ends passes its cached chunks, and the cache itself, to `free`. */
    if (!frames_are_judged(track) || code_is(track->calls.top->return_address, CODE_TRUSTED))
        return;
    if (!block && (detect_setup.midway || (is_custom(call) && heap_starting_at(pointer, False))))
        return;
    Point point = point_in_function(POINT_FREE, call, call->hook.pointer_argument - 1);
    point.block = block;
    judge(&point);
}

static void release(const Activation *call, HeapBlock *block, Addr pointer)
{
    if (block && heap_is_live(block))
        heap_release(block, pointer, occasion(call, call->hook.pointer_argument));
}

/* To the other threads, freeing or resizing a block is a write to all of it. */
static void visit_block(const Activation *call, const HeapBlock *block)
{
    Point point = point_in_function(POINT_RACE, call, call->hook.pointer_argument - 1);
    point.width = block->size;
    accesses_by_callee(&point, VISIT_FREE);
}

void allocators_enter(Activation *call, const GuestState *state)
{
    const HookSpec *hook = &call->hook;
    Addr pointer = argument(call, hook->pointer_argument, 0);
    call->old_block = 0;
    UInt within = call->within | (is_custom(call) ? WITHIN_CUSTOM : WITHIN_MALLOC);
    if (is_custom(call) && call->within & WITHIN_CUSTOM) {
        call->hook.kind = 0;
        return;
    }
    if (hook->size_argument)
        judge_argument(call, state, hook->size_argument - 1, is_custom(call) ? ~0U : ~0ULL);
    Bool pointer_is_defined =
        !hook->pointer_argument || judge_argument(call, state, hook->pointer_argument - 1, ~0ULL);
    if (pointer || hook->kind == HOOK_ALLOCATE)
        call->stack = frames_stack(track, hook->address, ALLOCATION_DEPTH);
    if (pointer) {
        ULong tag = call->tags[hook->pointer_argument - 1];
        HeapBlock *here = heap_starting_at(pointer, is_custom(call));
        if (hook->kind != HOOK_USABLE_SIZE && pointer_is_defined)
            judge_release(call, pointer, meant_block(pointer, tag, is_custom(call)));
        if (accesses_are_followed && hook->kind != HOOK_USABLE_SIZE && here && heap_is_live(here))
            visit_block(call, here);
        if (hook->kind == HOOK_FREE) {
            release(call, here, pointer);
            if (!is_custom(call) && !call->within) /* a declared wrapper of malloc made it */
                release(call, heap_starting_at(pointer, True), pointer);
        } else if (here && heap_is_live(here)) {
            call->old_block = here->tag;
        }
        /* Or malloc's lists of free chunks would carry the tag. */
        if (!is_custom(call))
            register_define(argument_register(hook->pointer_argument - 1), 0);
    }
    call->within = within;
}

static SizeT requested_size(const Activation *call)
{
    const HookSpec *hook = &call->hook;
    SizeT size = argument(call, hook->size_argument, 1) * argument(call, hook->count_argument, 1);
    size *= hook->detail;
    return hook->flags & HOOK_WHOLE_PAGES ? VG_PGROUNDUP(size) : size;
}

static void allocated(const Activation *call)
{
    const HookSpec *hook = &call->hook;
    Bool in_memory = (hook->flags & HOOK_RESULT_IN_MEMORY) != 0;
    if (in_memory && (Int)call->values[RESULT] != 0)
        return;
    Addr start = in_memory ? *(const Addr *)call->values[0] : call->values[RESULT];
    SizeT size = requested_size(call);
    HeapBlock *block = heap_tagged(call->old_block);
    SizeT kept = block ? block->size : argument(call, hook->pointer_argument, 0) ? size : 0;
    if (!start && size)
        return;
    if (block && block->start == start && heap_is_live(block)) {
        /* Pointers into a block that has not moved go on working, and programs rely on that. */
        block->born = occasion(call, hook->size_argument);
        heap_resize(block, size);
    } else {
        release(call, block, block ? block->start : 0);
        block = start ? heap_add(start, size, is_custom(call), occasion(call, hook->size_argument))
                      : NULL;
    }
    if (!block)
        return;
    if (accesses_are_followed) /* to round up keeps the history's cells wide */
        history_forget(start, is_custom(call) ? size : VG_ROUNDUP(size, 8));
    /* What a custom allocator leaves in a block is as defined as it was. */
    if (hook->flags & HOOK_ZEROES)
        shadow_set_defined(start, size);
    else if (!is_custom(call) && kept < size)
        shadow_set_undefined(start + kept, size - kept);
    ULong tag = tracking(TRACK_PROVENANCE) ? block->tag : 0;
    register_define(REG_RAX, in_memory ? 0 : tag);
    if (in_memory) {
        *tag_at(call->values[0]) = tag;
        shadow_set_defined(call->values[0], sizeof(Addr));
    }
}

void allocators_leave(const Activation *call)
{
    register_define(REG_RAX, 0);
    if (call->hook.kind == HOOK_ALLOCATE) {
        allocated(call);
    } else if (call->hook.kind == HOOK_USABLE_SIZE) {
        HeapBlock *block = heap_tagged(call->old_block);
        if (!block || block->size >= call->values[RESULT])
            return;
        if (accesses_are_followed)
            history_forget(block->start + block->size, call->values[RESULT] - block->size);
        heap_resize(block, call->values[RESULT]);
    }
}
