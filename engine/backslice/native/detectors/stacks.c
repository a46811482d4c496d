#include "detectors/stacks.h"

typedef struct Stack {
    struct Stack *next; /* this and the key are the hash table's */
    UWord hash;
    UInt number;
    UInt count;
    Addr addresses[];
} Stack;

static VgHashTable *by_hash;
static XArray *by_number;

UInt stacks_intern(const Addr *addresses, UInt count)
{
    if (!by_hash) {
        by_hash = VG_(HT_construct)("stacks");
        by_number = VG_(newXA)(VG_(malloc), "stacks", VG_(free), sizeof(Stack *));
    }
    /* With all 64 bits of the hash as the key, two stacks are not compared. */
    UWord hash = count;
    for (UInt i = 0; i < count; i++)
        hash = ((hash << 23 | hash >> 41) ^ addresses[i]) * 0x9e3779b97f4a7c15ULL;
    Stack *stack = VG_(HT_lookup)(by_hash, hash);
    if (!stack) {
        stack = VG_(malloc)("stack", sizeof *stack + count * sizeof(Addr));
        *stack = (Stack){.hash = hash, .number = VG_(sizeXA)(by_number) + 1, .count = count};
        VG_(memcpy)(stack->addresses, addresses, count * sizeof(Addr));
        VG_(HT_add_node)(by_hash, stack);
        VG_(addToXA)(by_number, &stack);
    }
    return stack->number;
}

const Addr *stacks_addresses(UInt number, UInt *count)
{
    const Stack *stack = number ? *(Stack **)VG_(indexXA)(by_number, number - 1) : NULL;
    *count = stack ? stack->count : 0;
    return stack ? stack->addresses : NULL;
}

Addr stacks_caller(UInt stack)
{
    UInt count;
    const Addr *addresses = stacks_addresses(stack, &count);
    return count > 1 ? addresses[1] : 0;
}
