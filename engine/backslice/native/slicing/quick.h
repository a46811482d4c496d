/* The common case of visit.c, which is most of a long slice's time: an instruction that stays
   in its frame, where nothing is watched, forced or blamed. It must have just the same effect. */
#ifndef BACKSLICE_SLICING_QUICK_H
#define BACKSLICE_SLICING_QUICK_H

#include "slicing/walker.h"

/* What stays the same from one such instruction to the next. */
typedef struct {
    Bool possible;
    Context *context;
    Frame *frame;
    Execution *instance;
} Quick;

static inline Quick quick_begin(void)
{
    Context *context = walker.context;
    Execution *instance = context->instance;
    Bool busy = instance->forced | instance->sampled | instance->unplaced;
    busy |= (context->blame | context->frame->carried) != 0;
    return (Quick){walker.is_plain & !busy & !shortcut_is_learned, context, context->frame, instance};
}

/* NULL if only the slow way can tell. */
static inline Demand *cached_lanes(Context *context, const Operand *operand, const ULong *words)
{
    static Demand dead[CELL];
    if (operand->item == REGISTER_ITEM)
        return context->registers + operand->offset;
    Addr address = words[operand->item] + operand->offset;
    const CachedPage *page = &page_cache[address / PAGE % CACHED_PAGES];
    if (page->number != address / PAGE || address % PAGE + operand->size > PAGE)
        return NULL;
    return page->lanes ? page->lanes + address % PAGE : dead;
}

static inline __attribute__((always_inline)) void
want_quickly(Context *context, const Product *output, const ULong *words,
             const LabelTable labels, Cell cell, Demand demand)
{
    Cell dead = cell_dead_lanes(cell), nearness = _mm_set1_epi16(demand & NEARNESS);
    for (const Operand *each = output->operands; each < output->operands + output->operand_count;
         each++) {
        if (UNLIKELY(each->condition) && !operand_applies(each, words))
            continue;
        Cell wanted;
        if (each->step == STEP_COPY && each->lanewise) {
            wanted = _mm_andnot_si128(
                dead, _mm_or_si128(nearness, _mm_and_si128(cell, _mm_set1_epi16(LABELS))));
        } else {
            UChar followed = labels[each->step][demand & LABELS];
            if (!followed)
                continue;
            wanted = _mm_or_si128(nearness, _mm_set1_epi16(followed));
            wanted = each->lanewise ? _mm_andnot_si128(dead, wanted)
                                    : _mm_and_si128(first_lanes[each->size], wanted);
        }
        if (each->item == REGISTER_ITEM)
            lanes_want(context->registers + each->offset, wanted);
        else if (words[each->item])
            memory_want(words[each->item] + each->offset, each->size, wanted);
    }
}

/* Always inlined, so that the loops over a constant `count` disappear. */
static inline __attribute__((always_inline)) Bool
take_outputs(const Quick *quick, Instruction *instruction, const ULong *words, UInt count)
{
    Context *context = quick->context;
    Demand *lanes[SIMPLE_OUTPUTS];
    Cell cells[SIMPLE_OUTPUTS], all = _mm_setzero_si128();
#pragma GCC unroll 2
    for (UInt i = 0; i < count; i++) {
        const Operand *to = &instruction->outputs[i].to;
        if (!(lanes[i] = cached_lanes(context, to, words)))
            return False;
        cells[i] = _mm_and_si128(_mm_loadu_si128((Cell *)lanes[i]), first_lanes[to->size]);
        all = _mm_or_si128(all, cells[i]);
    }
    if (cell_is_dead(all))
        return True;
    if (_mm_movemask_epi8(all) & 0x5555 || !instruction->uses_noted) /* WATCHED is the top bit */
        return False;

    Execution *instance = quick->instance;
    Demand demands[SIMPLE_OUTPUTS], joined = 0;
#pragma GCC unroll 2
    for (UInt i = 0; i < count; i++) {
        demands[i] = count > 1 && cell_is_dead(cells[i]) ? 0 : cell_demand(cells[i]);
        if (instruction->outputs[i].role && is_bookkeeping(&instruction->outputs[i], demands[i]))
            return False;
        if (demands[i] &&
            (!instance->serial || (demands[i] & NEARNESS) > instance->nearness + ONE_FURTHER)) {
            instance_join_slowly(demands[i]);
            if (instance->sampled)
                return False;
        }
    }
#pragma GCC unroll 2
    for (UInt i = 0; i < count; i++)
        if (demands[i])
            _mm_storeu_si128((Cell *)lanes[i],
                             _mm_xor_si128(_mm_loadu_si128((Cell *)lanes[i]), cells[i]));
    UInt code_class = code_class_in(quick->frame, instruction);
#pragma GCC unroll 2
    for (UInt i = 0; i < count; i++) {
        if (!demands[i])
            continue;
        Demand demand = (demands[i] & LABELS) | min_of(demands[i] & NEARNESS, instance->nearness);
        joined = demand_merge(joined, demand);
        want_quickly(context, &instruction->outputs[i], words, walker.labels[code_class], cells[i],
                     demand);
    }
    if (code_class != CODE_PROJECT)
        quick->frame->library = demand_merge(quick->frame->library, joined);
    await_control(context, instruction, follow(code_class, STEP_CONTROL, joined));
    return True;
}

/* Whether nothing waits for this jump. */
static inline Bool decides_nothing(const Quick *quick, const Instruction *instruction)
{
    const Context *context = quick->context;
    const Waiting *top = (const Waiting *)(context->waiting.data + context->waiting.size) - 1;
    return !context->target_blame &&
           (context->waiting.size <= quick->frame->first_waiting * sizeof *top ||
            post_dominates(top, instruction->site->join));
}

/* Returns whether it could. If not, it has done nothing that visit.c would not do again. */
static inline Bool visit_quickly(Quick *quick, Instruction *instruction, const ULong *words)
{
    if (!instruction->is_simple)
        return False;
    if (instruction->place != quick->frame->place) {
        frames_enter_place(instruction->site);
        *quick = quick_begin();
        if (!quick->possible)
            return False;
    }
    if (instruction->effects.transfer && !decides_nothing(quick, instruction))
        return False;

    const Demand *registers = quick->context->registers;
    UInt count = registers[PLACE_CARRY] | registers[PLACE_FLAGS] ? instruction->effects.output_count
                                                                 : instruction->count_before_flags;
    Bool done = count == 0   ? True
                : count == 1 ? take_outputs(quick, instruction, words, 1)
                : count == 2 ? take_outputs(quick, instruction, words, 2)
                             : take_outputs(quick, instruction, words, count);
    if (done && code_class_in(quick->frame, instruction) == CODE_PROJECT)
        quick->frame->instance.start = walker.clock;
    return done;
}

#endif
