/* Lists the system calls, each named by where it was made from, so that Python can tell which
   calls could stand in for each other. */
#include "guest.h"
#include "ir.h"
#include "reduce/protocol.h"
#include "reduce/reduce.h"
#include "reduce/reply.h"
#include "replay/reader.h"
#include "replay/threads.h"

typedef struct {
    Addr slot;     /* of the return address */
    ULong context; /* of this call and all that are open around it */
} OpenCall;

typedef struct Stack {
    struct Stack *next; /* this and the key are the hash table's */
    UWord thread;
    OpenCall *calls;
    SizeT depth, capacity;
    SizeT latest; /* the number, from 1, of the thread's latest system call */
} Stack;

static VgHashTable *stacks; /* NULL unless we are tracking */
static IndexedCall *listed; /* in the reply */
static SizeT listed_count;

static ULong mix(ULong context, ULong word)
{
    context = (context ^ word) * 0x9e3779b97f4a7c15ULL;
    return context ^ context >> 29;
}

/* Returns need no watching: a call is over when the stack pointer is above its slot. */
static Stack *stack_at(UInt thread, Addr sp)
{
    static Stack *stack;
    if (!stack || stack->thread != thread)
        stack = VG_(HT_lookup)(stacks, thread);
    if (!stack) {
        stack = VG_(calloc)("stack", 1, sizeof *stack);
        stack->thread = thread;
        VG_(HT_add_node)(stacks, stack);
    }
    while (stack->depth && stack->calls[stack->depth - 1].slot < sp)
        stack->depth--;
    return stack;
}

static ULong context_of(const Stack *stack)
{
    return stack->depth ? stack->calls[stack->depth - 1].context : stack->thread;
}

static void note_call(Addr slot, Addr return_address)
{
    Stack *stack = stack_at(guest_thread, slot + 1);
    if (stack->depth == stack->capacity) {
        stack->capacity = 2 * stack->capacity + 64;
        stack->calls = VG_(realloc)("calls", stack->calls, stack->capacity * sizeof(OpenCall));
    }
    OpenCall call = {slot, mix(context_of(stack), return_address)};
    stack->calls[stack->depth++] = call;
}

static void instrument_call(Builder *builder)
{
    const Block *block = builder->block;
    if (!stacks || block->end != ENDS_IN_CALL)
        return;
    IRExpr *sp = ir_bind(builder->out, IRExpr_Get(GUEST_OFFSET(guest_RSP), Ity_I64));
    ir_call(builder->out, NULL, "note_call", note_call,
            mkIRExprVec_2(sp, ir_constant(block_address(block, block->count))));
}

static void list_call(const Event *event, ULong offset)
{
    const GuestState *state = threads_find(event->thread);
    if (!state)
        return;
    const Syscall *call = event_payload(event);
    Stack *stack = stack_at(event->thread, state->guest_RSP);
    ULong context = mix(mix(context_of(stack), state->guest_RIP), call->number);
    IndexedCall entry = {event->clock, offset, context, call->number, (UInt)call->arg[0], -1, {0}};
    listed = (IndexedCall *)reply_add(&entry, sizeof entry) - listed_count;
    stack->latest = ++listed_count;
}

static void list_effect(const Event *event)
{
    const Stack *stack = VG_(HT_lookup)(stacks, event->thread);
    if (!stack || !stack->latest)
        return;
    IndexedCall *call = &listed[stack->latest - 1];
    if (event->kind == EVENT_DESCRIPTOR)
        call->made[call->made[0] != 0] = 1 + ((const Descriptor *)event_payload(event))->number;
    else if (event->size >= sizeof(SyscallResult))
        call->result = ((const SyscallResult *)event_payload(event))->result;
}

static void note_event(const Event *event)
{
    static ULong clock, offset;
    if (!stacks)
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
    stacks = header->kind == REDUCE_TRACK_CALLS ? VG_(HT_construct)("stacks") : NULL;
    listed_count = 0;
    blocks_discard_all();
    reply_send(NULL, 0);
    return True;
}

const Pass contexts_pass = {.answer = answer, .before_event = note_event};
const Instrumenter contexts_instrumenter = {.end_block = instrument_call};
