/* Names each system call by where it was made from, so that Python can tell which calls could
   stand in for each other. */
#include "guest.h"
#include "ir.h"
#include "reduce/protocol.h"
#include "reduce/reduce.h"
#include "reduce/reply.h"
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
} Stack;

static VgHashTable *stacks; /* NULL unless we are tracking */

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

static void note_syscall(const Event *event)
{
    const GuestState *state;
    if (!stacks || event->kind != EVENT_SYSCALL || !(state = threads_find(event->thread)))
        return;
    ULong context = mix(context_of(stack_at(event->thread, state->guest_RSP)), state->guest_RIP);
    CallContext call = {event->clock, mix(context, ((const Syscall *)(event + 1))->number)};
    reply_add(&call, sizeof call);
}

static Bool answer(const Header *header, const void *payload UNUSED, Int fd UNUSED)
{
    if (header->kind == REDUCE_TRACK_CONTEXTS) {
        stacks = VG_(HT_construct)("stacks");
        blocks_discard_all();
    } else if (header->kind != REDUCE_TAKE_CONTEXTS) {
        return False;
    }
    reply_send(NULL, 0);
    return True;
}

const Pass contexts_pass = {.answer = answer, .before_event = note_syscall};
const Instrumenter contexts_instrumenter = {.end_block = instrument_call};
