#include "calls.h"

#include "ir.h"

enum { FIRST_CAPACITY = 16 };

typedef CALL_STACK(UChar) AnyStack;

void calls_make_room(void *any_stack, SizeT record_size)
{
    AnyStack *stack = any_stack;
    SizeT used = stack->top - stack->sentinel, room = 2 * used + FIRST_CAPACITY * record_size;
    Bool is_new = !stack->sentinel;
    stack->sentinel = VG_(realloc)("calls", stack->sentinel, room);
    stack->top = stack->sentinel + used;
    stack->last = stack->sentinel + room - record_size;
    if (is_new)
        *(Addr *)VG_(memset)(stack->sentinel, 0, record_size) = ABOVE_ALL_SLOTS;
}

void *calls_of_thread(Buffer *table, UInt thread, SizeT record_size)
{
    AnyStack *stack = buffer_item(table, thread, sizeof *stack);
    if (!stack->sentinel)
        calls_make_room(stack, record_size);
    return stack;
}

void calls_instrument(Builder *builder, void (*called)(Addr slot, Addr return_address))
{
    const Block *block = builder->block;
    if (block->end == ENDS_IN_CALL)
        ir_call(builder->out, NULL, "called", called,
                mkIRExprVec_2(ir_stack_pointer(builder->out),
                              ir_constant(block_address(block, block->count))));
}
