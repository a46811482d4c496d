#include "detectors/containers.h"

#include "detectors/stacks.h"
#include "detectors/variables.h"

enum { LARGEST_ELEMENT = 4096 };

static Buffer element_sizes; /* by the hook's name: 0 until a call has shown it */

static SizeT *element_size(const HookSpec *hook)
{
    return buffer_item(&element_sizes, hook->name, sizeof(SizeT));
}

static const ULong *words_of(Addr container)
{
    return guest_accessible(container, 16, VKI_PROT_READ) == 16 ? (const ULong *)container : NULL;
}

/* It changes when the container grows, shrinks or moves. */
static ULong fingerprint(const ULong *words) { return 3 * words[0] + words[1]; }

/* While the size of an element is unknown, a container that has any seems to have one. */
static SizeT length_of(const HookSpec *hook, const ULong *words)
{
    if (hook->detail == LENGTH_FIXED)
        return hook->size_argument;
    if (hook->detail == LENGTH_IN_WORD)
        return words[hook->size_argument];
    SizeT size = *element_size(hook);
    return size ? (words[1] - words[0]) / size : words[1] != words[0];
}

static Bool lacks(const HookSpec *hook, const ULong *words, SizeT index)
{
    return index >= length_of(hook, words) + hook->count_argument;
}

Bool containers_may_overrun(const HookSpec *hook, const GuestState *state)
{
    const ULong *words = words_of(state->guest_RDI);
    return words && lacks(hook, words, hook->pointer_argument ? state->guest_RSI : 0);
}

void containers_leave(const Activation *call)
{
    const HookSpec *hook = &call->hook;
    const ULong *words = words_of(call->values[0]);
    Long index = hook->pointer_argument ? call->values[1] : 0;
    Addr address = call->values[RESULT];
    if (words && hook->detail == LENGTH_BETWEEN_ENDS && index > 0)
        *element_size(hook) = (address - words[0]) / index;
    if (!words || !lacks(hook, words, index) || address < NULL_PAGES)
        return;
    /* Outside its block, or in a freed one, the heap's rules have more to say. */
    const HeapBlock *block = heap_tagged(call->tags[RESULT]);
    if (block && (!heap_is_live(block) || address - block->start >= block->size))
        return;
    HeapBlock *element = variables_add(RECORD_ELEMENT, address, NULL);
    if (!element)
        return;
    element->fingerprint = fingerprint(words) * (hook->detail != LENGTH_FIXED);
    element->owner = call->values[0];
    element->index = index;
    element->size = length_of(hook, words);
    element->died = (Occasion){call->clock, track->thread, hook->pointer_argument,
                               frames_stack(track, hook->address, ALLOCATION_DEPTH)};
    register_define(REG_RAX, element->tag);
}

Bool containers_is_missing(const HeapBlock *element, Addr address)
{
    const ULong *words = words_of(element->owner);
    return address - element->start < LARGEST_ELEMENT && words &&
           (!element->fingerprint || element->fingerprint == fingerprint(words));
}
