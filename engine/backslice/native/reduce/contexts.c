/* Lists the system calls, each named by where it was made from, so that Python can tell which
   calls could stand in for each other. */
#include "calls.h"
#include "guest.h"
#include "reduce/protocol.h"
#include "reduce/reduce.h"
#include "reduce/reply.h"
#include "replay/reader.h"
#include "replay/threads.h"

typedef struct {
    Addr slot;
    ULong context; /* a hash of this call and all that are open around it */
} Call;

typedef CALL_STACK(Call) Calls;

static Bool tracking;
static Buffer calls_by_thread;
static Buffer latest_by_thread; /* the number, from 1, of its latest system call */
static IndexedCall *listed; /* in the reply */
static SizeT listed_count;

static ULong mix(ULong context, ULong word)
{
    context = (context ^ word) * 0x9e3779b97f4a7c15ULL;
    return context ^ context >> 29;
}

static Calls *calls_above(UInt thread, Addr sp)
{
    Calls *calls = calls_of_thread(&calls_by_thread, thread, sizeof(Call));
    calls->sentinel->context = thread;
    calls_unwind(calls, sp);
    return calls;
}

static SizeT *latest_of(UInt thread) { return buffer_item(&latest_by_thread, thread, sizeof(SizeT)); }

static void called(Addr slot, Addr return_address)
{
    Calls *calls = calls_above(guest_thread, slot + 1);
    Call call = {slot, mix(calls->top->context, return_address)};
    *calls_push(calls) = call;
}

static void instrument_call(Builder *builder)
{
    if (tracking)
        calls_instrument(builder, called);
}

static void list_call(const Event *event, ULong offset)
{
    const GuestState *state = threads_find(event->thread);
    if (!state)
        return;
    const Syscall *call = event_payload(event);
    const Calls *calls = calls_above(event->thread, state->guest_RSP);
    ULong context = mix(mix(calls->top->context, state->guest_RIP), call->number);
    IndexedCall entry = {event->clock, offset, context, call->number, (UInt)call->arg[0], -1, {0}};
    listed = (IndexedCall *)reply_add(&entry, sizeof entry) - listed_count;
    *latest_of(event->thread) = ++listed_count;
}

static void list_effect(const Event *event)
{
    SizeT latest = *latest_of(event->thread);
    if (!latest)
        return;
    IndexedCall *call = &listed[latest - 1];
    if (event->kind == EVENT_DESCRIPTOR)
        call->made[call->made[0] != 0] = 1 + ((const Descriptor *)event_payload(event))->number;
    else if (event->size >= sizeof(SyscallResult))
        call->result = ((const SyscallResult *)event_payload(event))->result;
}

static void note_event(const Event *event)
{
    static ULong clock, offset;
    if (!tracking)
        return;
    if (event->clock != clock) {
        clock = event->clock;
        offset = reader_position();
    }
    if (event->kind == EVENT_SYSCALL)
        list_call(event, offset);
    else if (event->kind == EVENT_RESULT || event->kind == EVENT_DESCRIPTOR)
        list_effect(event);
}

static Bool answer(const Header *header, const void *payload UNUSED, Int fd UNUSED)
{
    if (header->kind != REDUCE_TRACK_CALLS && header->kind != REDUCE_TAKE_CALLS)
        return False;
    tracking = header->kind == REDUCE_TRACK_CALLS;
    calls_by_thread.size = latest_by_thread.size = listed_count = 0;
    blocks_discard_all();
    reply_send(NULL, 0);
    return True;
}

const Pass contexts_pass = {.answer = answer, .before_event = note_event};
static Bool is_on(void) { return tracking; }

const Instrumenter contexts_instrumenter = {.is_on = is_on,
                                            .end_block = instrument_call};
