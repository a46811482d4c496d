/* The backward walk over one interval's trace. */
#include "slicing/quick.h"

enum { BLOCKS_AT_A_TIME = 1 << 15 };

Buffer tables[TABLE_COUNT];

Walker walker;

static const ULong *position;
static const ULong *trace_start;

/* What is left of the block being walked. */
static Instruction **block_instructions;
static UInt instructions_left;
static UInt last_item_count;

/* A jump backward within a line starts another execution of it. */
static inline void notice_loop(const Instruction *last)
{
    Context *context = walker.context;
    Execution *own = &context->frame->instance;
    if (context->next_pc <= last->pc && last->place == context->frame->place && own->serial &&
        own->line && last->effects.transfer <= JUMPS && !last->effects.repeats && !own->forced)
        instance_close(own);
}

void walk_begin_interval(const Interval *interval)
{
    walker.interval = *interval;
    walker.clock = interval->last_clock;
    walker.is_plain = !interval->muted && !(walker.rules.flags & ~WALK_INPUTS);
    walker.context = context_of(interval->thread);
    trace_start = (const ULong *)(trace_area + interval->start);
    position = (const ULong *)(trace_area + interval->end);
    SizeT bitmap = (interval->last_clock - interval->first_clock) / 8 + 1;
    tables[TABLE_STARTS].size = tables[TABLE_MEMBERS].size = 0;
    buffer_grow(&tables[TABLE_STARTS], bitmap);
    buffer_grow(&tables[TABLE_MEMBERS], walker.rules.flags & WALK_MEMBERS ? bitmap : 0);
}

static inline void walk_block(void)
{
    Instruction **instructions = block_instructions;
    const ULong *words = position;
    UInt left = instructions_left;
    Instruction *instruction = instructions[--left];
    UInt items = last_item_count;
    Quick quick = quick_begin();
    for (;;) {
        words -= items;
        walker.clock--;
        Bool is_whole = items == instruction->item_count;
        if (!quick.possible || !is_whole || !visit_quickly(&quick, instruction, words)) {
            /* A `rep` that has nothing left to do leaves before its accesses. */
            visit(instruction, words, is_whole && (items || !instruction->effects.repeats));
            if (UNLIKELY(walker.stop))
                break;
            quick = quick_begin();
        }
        if (!left)
            break;
        instruction = instructions[--left];
        items = instruction->item_count;
    }
    walker.context->next_pc = instruction->pc;
    position = words;
    instructions_left = left;
    last_item_count = left ? instructions[left - 1]->item_count : 0;
}

static Bool start_block(Trailer trailer)
{
    TracedBlock *block = (TracedBlock *)(trace_area + trailer.block);
    if (UNLIKELY(block->epoch != program_epoch) &&
        !program_prepare(block, (Addr *)&walker.state.pc))
        return False;
    position--;
    block_instructions = block->prepared;
    instructions_left = trailer.instructions;
    last_item_count = trailer.last_items;
    notice_loop(block_instructions[instructions_left - 1]);
    return True;
}

UInt walk_some(void)
{
    walker.stop = walker.state.end && !walker.unplaced;
    walker.state.status = WALK_MORE;
    Bool after_block = False;
    for (UInt blocks = 0; blocks < BLOCKS_AT_A_TIME && !walker.stop; blocks++) {
        if (!instructions_left) {
            if (shortcuts_rest) {
                shortcuts_rest--;
                after_block = False;
            } else {
                position = shortcuts_take(position, trace_start, &blocks, after_block);
                after_block = position != trace_start && ((const Trailer *)position)[-1].block;
                shortcut_is_learned &= after_block;
            }
            if (position == trace_start) {
                tl_assert2(walker.clock == walker.interval.first_clock, "the trace has a gap");
                return WALK_INTERVAL_DONE;
            }
            Trailer trailer = ((const Trailer *)position)[-1];
            if (!trailer.block) {
                position -= sizeof(TracedEvent) / sizeof *position;
                walk_event((const TracedEvent *)position);
                continue;
            }
            if (!start_block(trailer)) {
                shortcut_is_learned = False;
                return WALK_NEEDS_SITE;
            }
        }
        walk_block();
        if (UNLIKELY(shortcut_is_learned))
            shortcuts_end_block(block_instructions, position);
    }
    return walker.stop && walker.state.status == WALK_MORE ? WALK_DONE : walker.state.status;
}
