/* Keeps a string function from depending on the neighbours of its strings.

   Vector code loads whole words around a string, and then ignores the bytes that are no part of it.
   Followed instruction by instruction, those bytes would seem to matter. */
#include "slicing/graph.h"

enum { NARROWEST_VECTOR = 16, MAX_STRAY = 4 * 64, REACH = 256 };

static Contract fence; /* `slot` is 0 outside such a call */

/* What the instruction loads beside the strings, and nothing else has asked for. */
static Addr stray[MAX_STRAY];
static UInt stray_count;

static Bool is_within(Addr address, Addr start, ULong size, ULong margin)
{
    return start && address + margin >= start && address < start + size + margin;
}

static Bool is_near(Addr address, ULong margin)
{
    return is_within(address, fence.first, fence.size, margin) ||
           is_within(address, fence.second, fence.second_size, margin);
}

static void note_stray(Addr address)
{
    Bool is_own_local = address < fence.slot && address + REACH >= fence.slot;
    if (is_near(address, 0) || !is_near(address, REACH) || is_own_local || stray_count == MAX_STRAY)
        return;
    Cell cell = memory_take(address, 1);
    if (cell_is_dead(cell))
        stray[stray_count++] = address;
    else
        memory_want(address, 1, cell);
}

void fence_enter(const Contract *contract) { fence = *contract; }

void fence_before(const Instruction *instruction, const ULong *words)
{
    for (UInt item = 0; fence.slot && item < instruction->item_count; item++) {
        UInt kind = instruction->traced->items[item] & ITEM_CHOICE,
             size = instruction->traced->items[item] & 0x3f;
        if (kind == ITEM_READ && size >= NARROWEST_VECTOR && words[item])
            for (UInt i = 0; i < size; i++)
                note_stray(words[item] + i);
    }
}

void fence_after(void)
{
    while (stray_count) {
        Addr address = stray[--stray_count];
        if (cell_demand(memory_take(address, 1)) & WATCHED)
            watchers_resolve(watchers_take(address, 1, NULL), 0);
    }
    if (walker.clock <= fence.clock)
        fence.slot = 0;
}
