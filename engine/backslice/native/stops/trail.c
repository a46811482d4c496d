#include "stops/trail.h"

#include "calls.h"
#include "control.h"
#include "guest.h"

/* 1 + a clock, or 0 for none. */
typedef struct {
    ULong outside;
    ULong inside;
} Candidate;

/* It is open while the stack pointer is above `low`, and has not passed the slot. */
typedef struct {
    Addr slot;
    Addr low;
    Candidate caller;
} Frame;

static CALL_STACK(Frame) frames;
static Candidate best;
static Addr earlier_base; /* of the outermost frame that ended but began before the interval */
static ULong latest;      /* 1 + the clock of the thread's latest instruction */
static Addr interrupted_sp, trampoline_sp;

void trail_begin(void)
{
    if (!frames.sentinel)
        calls_init(&frames);
    frames.top = frames.sentinel;
    earlier_base = latest = interrupted_sp = trampoline_sp = 0;
    best = (Candidate){0, 0};
}

static void open_frame(Addr low, Addr base, ULong opened_by)
{
    *calls_push(&frames) = (Frame){base - 8, low, best};
    best = (Candidate){opened_by, 0};
}

static Bool top_has_ended(Addr sp)
{
    return calls_are_open(&frames) && (sp <= frames.top->low || sp >= frames.top->slot + 8);
}

/* Some frame has ended, and the stack pointer is now `sp`. It was that frame's `base`. */
static void close_frames(Addr sp, Addr base)
{
    Addr closed = 0;
    for (; top_has_ended(sp); frames.top--) {
        closed = frames.top->slot + 8;
        best = frames.top->caller;
    }
    if (!calls_are_open(&frames) && closed < base) {
        best = (Candidate){0, 0};
        earlier_base = base;
    }
}

/* Notices what happened between blocks, other than a call or a return. */
static void arrive(Addr sp)
{
    if (trampoline_sp) {
        close_frames(sp, trampoline_sp + 8);
        trampoline_sp = 0;
    }
    if (interrupted_sp) {
        /* A handler returns to a trampoline, so there are two frames. */
        Addr low = guest_handler_floor(sp, interrupted_sp);
        open_frame(low, sp + 16, latest);
        open_frame(low, sp + 8, latest);
        interrupted_sp = 0;
    }
    if (top_has_ended(sp))
        close_frames(sp, sp); /* longjmp, or an exception */
}

void trail_visit(const Block *block, UInt count, ULong clock, Addr sp, Ranges within)
{
    arrive(sp);
    latest = clock + count;
    UInt first_inside = count;
    while (first_inside && ranges_contain(within, block_address(block, first_inside - 1)))
        first_inside--;
    if (first_inside)
        best = (Candidate){clock + first_inside, 0};
    if (first_inside < count && !best.inside)
        best.inside = clock + first_inside + 1;
}

void trail_call(ULong clock, Addr sp) { open_frame(0, sp + 8, clock + 1); }

void trail_return(ULong clock, Addr sp, Bool entered)
{
    close_frames(sp, sp);
    if (entered)
        best = (Candidate){clock + 1, 0};
}

void trail_signal(Addr sp)
{
    if (trampoline_sp)
        arrive(sp);
    if (!interrupted_sp)
        interrupted_sp = sp;
}

void trail_signal_return(Addr sp) { trampoline_sp = sp; }

void trail_end(Addr sp, Addr frame_base, Stopped *report)
{
    if (sp)
        arrive(sp);
    if (frame_base)
        close_frames(frame_base, frame_base);
    report->outside = best.outside;
    report->inside = best.inside;
    report->frame_base = earlier_base;
}
