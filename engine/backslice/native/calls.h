/* Follows a thread's calls and returns, for every pass that needs to know which calls are open.

   A call is known by its slot, which is where its return address lies. It is over once the stack
   pointer is above that slot. So returns need no watching, and `longjmp` and exceptions no help. */
#ifndef BACKSLICE_CALLS_H
#define BACKSLICE_CALLS_H

#include "buffer.h"
#include "instrument.h"

#define ABOVE_ALL_SLOTS (~0ULL)

/* The open calls, from the outermost to `top`. A pass chooses what it keeps of each: any struct
   whose first member is `Addr slot`. Below them lies a sentinel, which never ends. */
#define CALL_STACK(Record) \
    struct {               \
        Record *sentinel;  \
        Record *top;       \
        Record *last;      \
    }

#define calls_init(stack) calls_make_room(stack, sizeof *(stack)->top)
#define calls_are_open(stack) ((stack)->top > (stack)->sentinel)

/* Ends the calls that are over, now that the stack pointer is `sp`. */
#define calls_unwind(stack, sp)       \
    while ((stack)->top->slot < (sp)) \
    (stack)->top--

/* Adds a record, which the caller must fill in. Earlier pointers to records no longer hold. */
#define calls_push(stack) \
    ((stack)->top == (stack)->last ? calls_init(stack) : (void)0, ++(stack)->top)

void calls_make_room(void *stack, SizeT record_size);

/* The thread's CALL_STACK, from a table that holds one for each thread. */
void *calls_of_thread(Buffer *table, UInt thread, SizeT record_size);

/* If the block ends in a call, it tells `called` once the return address has been pushed. */
void calls_instrument(Builder *builder, void (*called)(Addr slot, Addr return_address));

#endif
