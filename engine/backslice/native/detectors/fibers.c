#include "detectors/fibers.h"

#include "detectors/ordered.h"
#include "detectors/variables.h"

typedef struct {
    Addr sp; /* as it was left */
    CallFrames calls;
    Activations hooked;
    Addr highest, lowest;
} Fiber;

static WordFM *suspended;

static Bool reaches(const CallFrames *calls, Addr sp)
{
    return calls_are_open(calls) && sp <= calls->sentinel[1].slot + sizeof(Addr);
}

/* Its memory may have become something else since. */
static Bool can_resume(const Fiber *fiber, Addr sp)
{
    if (!fiber || !reaches(&fiber->calls, sp))
        return False;
    CallFrames kept = fiber->calls;
    calls_unwind(&kept, sp);
    return !calls_are_open(&kept) || (guest_accessible(kept.top->slot, 8, VKI_PROT_READ) == 8 &&
                                      *(const Addr *)kept.top->slot == kept.top->return_address);
}

static void discard(Fiber *fiber)
{
    for (; calls_are_open(&fiber->calls); fiber->calls.top--)
        variables_end_frame(fiber->calls.top, False);
    VG_(free)(fiber->calls.sentinel);
    VG_(free)(fiber->hooked.sentinel);
    VG_(free)(fiber);
}

static Fiber *new_fiber(void)
{
    Fiber *fiber = VG_(calloc)("fiber", 1, sizeof *fiber);
    calls_init(&fiber->calls);
    calls_init(&fiber->hooked);
    return fiber;
}

/* The running thread takes over the fiber's calls, and leaves its own in it. */
static void change_to(Fiber *fiber, Addr old_sp)
{
    Fiber next = *fiber;
    *fiber = (Fiber){old_sp, track->calls, track->hooked, track->highest, track->lowest};
    track->calls = next.calls;
    track->hooked = next.hooked;
    track->highest = next.highest;
    track->lowest = next.lowest;
    /* Those that were left at the same place are over. */
    for (Fiber *earlier; (earlier = ordered_floor(suspended, old_sp + RED_ZONE)) &&
                         earlier->sp >= old_sp - RED_ZONE;) {
        ordered_remove(suspended, earlier->sp);
        discard(earlier);
    }
    ordered_add(&suspended, old_sp, fiber);
}

void fibers_stack_moved(Addr old_sp, Addr sp, ULong tag)
{
    Fiber *fiber = ordered_floor(suspended, sp + RED_ZONE);
    /* A new stack can be a local array, and then lies within the frames of the present one. */
    const HeapBlock *array = heap_record_tagged(tag);
    Bool is_in_array = array && array->kind == RECORD_LOCAL && sp - array->start - 1 < array->size &&
                       old_sp - array->start >= array->size;
    Bool stays =
        sp >= old_sp && !is_in_array && (reaches(&track->calls, sp) || sp - old_sp < RED_ZONE);
    if (can_resume(fiber, sp) && !(stays && fiber->sp < old_sp)) {
        ordered_remove(suspended, fiber->sp);
        change_to(fiber, old_sp);
    } else if (!stays) {
        change_to(new_fiber(), old_sp);
    }
    frames_unwind(sp);
    if (!calls_are_open(&track->calls)) {
        track->highest = 0;
        track->lowest = ABOVE_ALL_SLOTS;
    }
}
