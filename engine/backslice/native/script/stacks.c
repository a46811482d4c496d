#include "script/stacks.h"

#include "guest.h"
#include "ir.h"
#include "replay/threads.h"
#include "script/protocol.h"

typedef struct {
    Addr *slots; /* in falling order */
    SizeT count, capacity;
} Stack;

static Bool following;
static Stack *stacks; /* by thread */
static UInt stack_count;

static Stack *stack_of(UInt thread)
{
    if (thread >= stack_count) {
        stacks = VG_(realloc)("stacks", stacks, 2 * (thread + 1) * sizeof *stacks);
        while (stack_count < 2 * (thread + 1))
            stacks[stack_count++] = (Stack){0};
    }
    return &stacks[thread];
}

static void drop_below(Addr sp)
{
    Stack *stack = stack_of(guest_thread);
    while (stack->count && stack->slots[stack->count - 1] < sp)
        stack->count--;
}

static void called(Addr sp)
{
    drop_below(sp + 1);
    Stack *stack = stack_of(guest_thread);
    if (stack->count == stack->capacity) {
        stack->capacity = 2 * stack->capacity + 16;
        stack->slots = VG_(realloc)("slots", stack->slots, stack->capacity * sizeof(Addr));
    }
    stack->slots[stack->count++] = sp;
}

/* Frames end in a return, or in the indirect jump of a `longjmp` or an exception. */
static void instrument_end(Builder *builder)
{
    Bool is_call = builder->block->end == ENDS_IN_CALL;
    if (!following || (!is_call && builder->in->next->tag == Iex_Const))
        return;
    IRExpr *sp = ir_bind(builder->out, IRExpr_Get(GUEST_OFFSET(guest_RSP), Ity_I64));
    ir_call(builder->out, NULL, "stack_moved", is_call ? called : drop_below, mkIRExprVec_1(sp));
}

const Instrumenter stacks_instrumenter = {.end_block = instrument_end};

static void send_slots(UInt thread)
{
    const GuestState *state = threads_find(thread);
    const Stack *stack = stack_of(state ? thread : 0);
    ReturnSlot *found = VG_(malloc)("return slots", (stack->count + 1) * sizeof *found);
    SizeT count = 0;
    for (SizeT i = 0; state && i < stack->count && stack->slots[i] >= state->guest_RSP; i++) {
        Addr slot = stack->slots[i];
        if (guest_accessible(slot, sizeof(Addr), VKI_PROT_READ) == sizeof(Addr))
            found[count++] = (ReturnSlot){slot, *(const Addr *)slot};
    }
    control_reply(found, count * sizeof *found);
    VG_(free)(found);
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
