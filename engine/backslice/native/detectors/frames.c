#include "detectors/frames.h"

#include "detectors/stacks.h"
#include "detectors/variables.h"
#include "replay/threads.h"

enum { LARGEST_SIGNAL_FRAME = 1 << 16 };

Track *track;
Addr frames_top_slot = ABOVE_ALL_SLOTS;
ULong frames_epoch = 1;

static VgHashTable *tracks;

static void top_changed(void)
{
    frames_top_slot = track->calls.top->slot;
    frames_epoch++;
}

Track *frames_of(UInt number)
{
    if (track && track->thread == number)
        return track;
    if (!tracks)
        tracks = VG_(HT_construct)("tracks");
    Track *thread = VG_(HT_lookup)(tracks, number);
    if (thread)
        return thread;
    thread = VG_(calloc)("track", 1, sizeof *thread);
    thread->thread = number;
    calls_init(&thread->calls);
    calls_init(&thread->hooked);
    thread->lowest = ABOVE_ALL_SLOTS;
    VG_(HT_add_node)(tracks, thread);
    return thread;
}

/* The clock has its slots among the shadows of fields that are no registers. */
static void exchange_shadows(SavedShadows *shadows, Bool load)
{
    static const Int spans[][2] = {{GUEST_OFFSET(guest_RAX), GUEST_OFFSET(guest_CC_NDEP)},
                                   {GUEST_OFFSET(guest_YMM0), GUEST_OFFSET(guest_FTOP)}};
    ThreadId tid = VG_(get_running_tid)();
    for (Int area = 1; area <= 2; area++)
        for (Int i = 0; i < 2; i++) {
            Int offset = spans[i][0], size = spans[i][1] - offset;
            UChar *saved = (UChar *)(area == 1 ? &shadows->undefined : &shadows->tags) + offset;
            if (load)
                VG_(set_shadow_regs_area)(tid, area, offset, size, saved);
            else
                VG_(get_shadow_regs_area)(tid, saved, area, offset, size);
        }
}

void frames_switch_to(UInt thread)
{
    if (track)
        exchange_shadows(&track->shadows, False);
    track = frames_of(thread);
    exchange_shadows(&track->shadows, True);
    top_changed();
}

void frames_define_registers(UInt number)
{
    Track *thread = frames_of(number);
    VG_(memset)(&thread->shadows, 0, sizeof thread->shadows);
    if (thread == track)
        exchange_shadows(&thread->shadows, True);
}

static void forget_stack_below(const Track *thread, Addr sp)
{
    if (!thread->changed_stacks && thread->lowest < sp && sp <= thread->highest + RED_ZONE)
        shadow_set_undefined(thread->lowest - RED_ZONE, sp - thread->lowest);
}

void frames_thread_exits(UInt number)
{
    Track *thread = frames_of(number);
    if (threads_find(number))
        forget_stack_below(thread, threads_find(number)->guest_RSP);
    for (; calls_are_open(&thread->calls); thread->calls.top--)
        variables_end_frame(thread->calls.top, False);
    VG_(HT_remove)(tracks, number);
    if (thread == track)
        track = NULL;
    VG_(free)(thread->calls.sentinel);
    VG_(free)(thread->hooked.sentinel);
    VG_(free)(thread);
}

static void unwind(Track *thread, Addr sp)
{
    for (CallFrame *frame; (frame = thread->calls.top)->slot < sp; thread->calls.top--) {
        if (tracking(TRACK_RETURN_SLOTS) && *tag_at(frame->slot) == RETURN_SLOT_TAG)
            *tag_at(frame->slot) = 0;
        if (frame->variables)
            variables_end_frame(frame, False);
    }
    calls_unwind(&thread->hooked, sp);
}

void frames_unwind(Addr sp)
{
    unwind(track, sp);
    top_changed();
}

void frames_return(Addr slot)
{
    CallFrame *frame = track->calls.top;
    /* A switch of stacks may end in a `ret` too, but that does not go back to the caller. */
    if (frame->variables && frame->slot == slot && *(const Addr *)slot == frame->return_address)
        variables_end_frame(frame, True);
    frames_unwind(slot + 1);
}

static void push(Track *thread, Addr slot, Addr return_address)
{
    *calls_push(&thread->calls) = (CallFrame){.slot = slot, .return_address = return_address};
    if (slot < thread->lowest) {
        thread->lowest = slot;
        thread->highest = max_of(thread->highest, slot);
    }
}

void frames_call(Addr slot, Addr return_address)
{
    if (track->calls.top->slot <= slot)
        unwind(track, slot + 1);
    push(track, slot, return_address);
    top_changed();
    if (tracking(TRACK_RETURN_SLOTS))
        *tag_at(slot) = RETURN_SLOT_TAG;
}

void frames_tail_call(Addr pc)
{
    if (track->calls.top->tail_call)
        return;
    track->calls.top->tail_call = pc;
    track->calls.top->callers = 0;
}

static Activation *activate(Track *thread, Addr slot)
{
    Activation *activation = calls_push(&thread->hooked);
    activation->slot = slot;
    activation->within = activation[-1].within;
    return activation;
}

Activation *frames_activate(Addr slot) { return activate(track, slot); }

void frames_handler_starts(UInt number, Addr old_sp, Addr sp)
{
    Track *thread = frames_of(number);
    thread->changed_stacks |= old_sp - sp > LARGEST_SIGNAL_FRAME;
    push(thread, sp, threads_find(number)->guest_RIP + 1);
    *activate(thread, sp) = (Activation){.slot = sp};
    if (thread == track)
        top_changed();
}

UInt frames_stack(const Track *thread, Addr pc, UInt depth)
{
    Addr addresses[HIT_DEPTH + 1] = {pc};
    UInt count = 1;
    const CallFrame *sentinel = thread->calls.sentinel;
    for (const CallFrame *frame = thread->calls.top; frame > sentinel && count < depth; frame--) {
        if (frame->tail_call)
            addresses[count++] = frame->tail_call;
        addresses[count++] = frame->return_address - 1;
    }
    return stacks_intern(addresses, count);
}

UInt frames_callers(void)
{
    if (!track->calls.top->callers)
        track->calls.top->callers = frames_stack(track, 0, ALLOCATION_DEPTH);
    return track->calls.top->callers;
}

Bool frames_hit_return_slot(const Track *thread, Addr address, SizeT size)
{
    if (address > thread->highest + 8 && !thread->changed_stacks)
        return False;
    if (address + size <= thread->calls.top->slot)
        return False;
    const CallFrame *low = thread->calls.sentinel, *high = thread->calls.top;
    while (low < high) { /* the innermost frame whose slot ends after the address */
        const CallFrame *middle = high - (high - low) / 2;
        if (middle->slot + 8 > address)
            low = middle;
        else
            high = middle - 1;
    }
    return low > thread->calls.sentinel && low->slot < address + size &&
           *tag_at(low->slot) == RETURN_SLOT_TAG;
}

static const GuestState *state_of(const Track *thread)
{
    static GuestState running;
    if (thread != track)
        return threads_find(thread->thread);
    guest_load(VG_(get_running_tid)(), &running);
    return &running;
}

void frames_forget_dead_stacks(void)
{
    VG_(HT_ResetIter)(tracks);
    for (const Track *thread; (thread = VG_(HT_Next)(tracks));)
        if (state_of(thread))
            forget_stack_below(thread, state_of(thread)->guest_RSP);
}

void frames_visit_registers(void (*visit)(const SavedShadows *, const GuestState *))
{
    exchange_shadows(&track->shadows, False);
    VG_(HT_ResetIter)(tracks);
    for (const Track *thread; (thread = VG_(HT_Next)(tracks));)
        if (state_of(thread))
            visit(&thread->shadows, state_of(thread));
}

const SavedShadows *frames_own_shadows(void) { return &track->shadows; }
