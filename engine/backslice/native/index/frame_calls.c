/* Lists the calls that one frame makes. As in calls.h, a call is over once the stack pointer is above
   its slot. Only the frame's own call matters, so generated code passes over all that runs below. */
#include "buffer.h"
#include "guest.h"
#include "index/index.h"
#include "ir.h"
#include "replay/threads.h"

static FollowedFrame frame;
static Addr open_slot; /* 0 while the frame itself runs */
static Addr return_address;
static ULong call_count;
static Buffer reply;

/* The signal handlers that have interrupted the frame itself, and where. */
static UInt handlers;
static Addr interrupted_sp;

static Bool is_on(void) { return frame.thread != 0; }
static Bool is_wanted(ULong number) { return number >= frame.skip && number - frame.skip < frame.limit; }

static void transferred(Addr sp, ULong end, Addr target, ULong clock)
{
    Addr above = sp + (end == ENDS_IN_CALL ? 8 : 0);
    if (guest_thread != frame.thread || above > frame.slot)
        return;
    if (handlers && (end != ENDS_PLAIN || sp < interrupted_sp)) /* `siglongjmp` ends them all */
        return;
    if (end == ENDS_IN_RETURN && open_slot && target == return_address && is_wanted(call_count - 1))
        ((FrameCall *)(reply.data + reply.size))[-1].returned = clock;
    handlers = 0;
    open_slot = end == ENDS_IN_CALL ? sp : 0;
    if (!open_slot)
        return;
    return_address = *(const Addr *)sp;
    if (is_wanted(call_count++))
        buffer_append(&reply, &(FrameCall){clock, sp, 0}, sizeof(FrameCall));
}

/* Calls end in a return, or in the indirect jump of a `longjmp` or an exception. */
static void instrument_end(Builder *builder)
{
    BlockEnd end = builder->block->end;
    if (!is_on() || (end == ENDS_PLAIN && builder->in->next->tag == Iex_Const))
        return;
    IRSB *out = builder->out;
    IRExpr *sp = ir_stack_pointer(out), *slot = ir_load(out, Ity_I64, ir_constant((Addr)&open_slot));
    IRExpr *is_outside = ir_binary(out, end == ENDS_IN_CALL ? Iop_CmpLE64U : Iop_CmpLT64U, slot, sp);
    ir_call(out, is_outside, "transferred", transferred,
            mkIRExprVec_4(sp, ir_constant(end), builder->in->next, builder_clock(builder)));
}

const Instrumenter frame_calls_instrumenter = {.is_on = is_on, .end_block = instrument_end};

static void notice_handlers(const Event *event)
{
    const GuestState *state = is_on() && event->thread == frame.thread ? threads_find(event->thread) : NULL;
    if (!state || open_slot)
        return;
    if (event->kind == EVENT_SIGNAL && !handlers++)
        interrupted_sp = state->guest_RSP;
    else if (event->kind == EVENT_SYSCALL && ((const Syscall *)(event + 1))->number == __NR_rt_sigreturn)
        handlers -= handlers != 0;
}

static Bool answer(const Header *header, const void *payload, Int fd UNUSED)
{
    if (header->kind == REQUEST_FOLLOW_FRAME) {
        frame = *(const FollowedFrame *)payload;
        open_slot = frame.open_slot;
        buffer_grow(&reply, sizeof call_count);
        blocks_discard_all();
        control_reply(NULL, 0);
    } else if (header->kind == REQUEST_TAKE_CALLS) {
        *(ULong *)reply.data = call_count;
        control_reply(reply.data, reply.size);
    } else {
        return False;
    }
    return True;
}

const Pass frame_calls_pass = {.answer = answer, .before_event = notice_handlers};
