/* Gathers an instruction's written bytes into as few outputs as keep them exact. */
#include "slicing/effects.h"

static Bool same_but_for(const Operand *first, const Operand *other, UInt distance)
{
    return first->item == other->item && first->step == other->step &&
           first->condition == other->condition && first->size == other->size &&
           first->offset + distance == other->offset;
}

static Bool advances(const Operand *first, const Operand *second)
{
    return first->size == 1 && same_but_for(first, second, 1);
}

static Bool continues(const Byte *first, UInt index)
{
    const Byte *second = first + 1, *next = first + index;
    if (next->count != first->count || next->end != first->end)
        return False;
    for (UInt i = 0; i < first->count; i++) {
        Bool lanewise = advances(&first->from[i], &second->from[i]);
        if (!same_but_for(&first->from[i], &next->from[i], lanewise ? index : 0))
            return False;
    }
    return True;
}

Product output_of(Operand to, const Byte *first, const Byte *second)
{
    Product output = {.to = to, .end = first->end ? first->end : END_CONSTANT};
    UInt most = 0;
    for (UInt i = 0; i < first->count; i++)
        most += first->from[i].size / CELL + 1;
    output.operands = VG_(malloc)("operands", most * sizeof(Operand) + 1);
    for (UInt i = 0; i < first->count; i++) {
        Operand whole = first->from[i];
        whole.lanewise = second ? advances(&whole, &second->from[i]) : whole.size == 1;
        if (whole.lanewise)
            whole.size = to.size;
        for (UInt done = 0; done < whole.size; done += CELL) {
            Operand *part = &output.operands[output.operand_count++];
            *part = whole;
            part->offset += done;
            part->size = min_of(CELL, whole.size - done);
        }
    }
    return output;
}

/* The low half of a 64-bit sum is not worth an output of its own. */
static Bool is_wide_sum(const Byte *bytes)
{
    const Byte *low = &bytes[0], *high = &bytes[CELL - 1];
    if (low->count != high->count || !low->count || !continues(bytes, 3))
        return False;
    Bool wider = False;
    for (UInt i = 0; i < low->count; i++) {
        Operand a = low->from[i], b = high->from[i];
        wider |= a.size == 4 && b.size == CELL;
        a.size = b.size;
        if (a.step == STEP_COPY || !same_but_for(&a, &b, 0))
            return False;
    }
    return wider;
}

void outputs_add(OutputList *list, Operand to, const Byte *bytes)
{
    for (UInt at = 0, size; at < to.size; at += size) {
        UInt room = min_of(CELL - (to.offset + at) % CELL, to.size - at);
        const Byte *first = &bytes[at];
        if (room == CELL && is_wide_sum(first)) {
            first += CELL - 2;
            size = CELL;
        } else {
            for (size = 1; size < room && continues(first, size);)
                size++;
        }
        tl_assert(list->count < MAX_OUTPUTS);
        Operand part = to;
        part.offset += at;
        part.size = size;
        list->outputs[list->count++] = output_of(part, first, size > 1 ? first + 1 : NULL);
    }
}
