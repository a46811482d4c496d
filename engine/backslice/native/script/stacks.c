#include "script/stacks.h"

#include "calls.h"
#include "guest.h"
#include "ir.h"
#include "replay/threads.h"
#include "script/protocol.h"

typedef struct {
    Addr slot;
} Call;

typedef CALL_STACK(Call) Calls;

static Bool following;
static Buffer calls_by_thread;

static Calls *calls_above(UInt thread, Addr sp)
{
    Calls *calls = calls_of_thread(&calls_by_thread, thread, sizeof(Call));
    calls_unwind(calls, sp);
    return calls;
}

static void jumped(Addr sp) { calls_above(guest_thread, sp); }

static void called(Addr slot, Addr return_address UNUSED)
{
    Calls *calls = calls_above(guest_thread, slot + 1);
    calls_push(calls)->slot = slot;
}

/* Frames end in a return, or in the indirect jump of a `longjmp` or an exception. */
static void instrument_end(Builder *builder)
{
    if (!following)
        return;
    calls_instrument(builder, called);
    if (builder->block->end != ENDS_IN_CALL && builder->in->next->tag != Iex_Const)
        ir_call(builder->out, NULL, "jumped", jumped, mkIRExprVec_1(ir_stack_pointer(builder->out)));
}

static Bool is_on(void) { return following; }

const Instrumenter stacks_instrumenter = {.is_on = is_on,
                                          .end_block = instrument_end};

static void send_slots(UInt thread)
{
    const GuestState *state = threads_find(thread);
    const Calls *calls = calls_above(state ? thread : 0, 0);
    Buffer found = {0};
    for (const Call *call = calls->sentinel + 1; call <= calls->top; call++)
        if (call->slot >= state->guest_RSP &&
            guest_accessible(call->slot, sizeof(Addr), VKI_PROT_READ) == sizeof(Addr))
            buffer_append(&found, &(ReturnSlot){call->slot, *(const Addr *)call->slot},
                          sizeof(ReturnSlot));
    control_reply(found.data, found.size);
    VG_(free)(found.data);
}

static Bool answer(const Header *header, const void *payload, Int fd UNUSED)
{
    switch (header->kind) {
    case REQUEST_FOLLOW_STACKS:
        following = True;
        blocks_discard_all();
        control_reply(NULL, 0);
        return True;
    case REQUEST_RETURN_SLOTS:
        send_slots(((const ThreadQuery *)payload)->thread);
        return True;
    default:
        return False;
    }
}

const Pass stacks_pass = {.answer = answer};
