/* Reads a trace backward for flow.c, and answers Python's requests. */
#include "blame/walk.h"

#include "blame/flow.h"

enum { BLOCKS_AT_A_TIME = 1 << 15 };

static BlameState state;
static const ULong *position, *trace_start;
static Buffer stakes; /* those not yet reached, earliest first */

static inline void place_stakes(void)
{
    for (const Stake *last; stakes.size; stakes.size -= sizeof *last) {
        last = (const Stake *)(stakes.data + stakes.size) - 1;
        if (last->clock < state.clock)
            return;
        flow_stake(last);
    }
}

static void walk_event(const TracedEvent *event)
{
    state.clock = event->clock;
    if (event->kind == EVENT_SWITCH)
        flow_switch_to(event->word[0]);
    else if (event->kind == EVENT_THREAD_START && event->word[0] != event->thread)
        flow_start_thread(event->thread, event->word[0]);
    else if (event->kind == EVENT_MEMORY || event->kind == EVENT_MAP)
        weights_forget(event->word[0], event->word[1]);
    else if (event->kind == EVENT_SIGNAL)
        flow_leave_handler(event->thread);
    else if (event->kind == EVENT_SYSCALL && event->word[0] == __NR_rt_sigreturn)
        flow_enter_handler(event->thread);
}

static void walk_block(Instruction **instructions, Trailer trailer)
{
    UInt last = trailer.instructions - 1;
    const ULong *words = position - trailer.last_items;
    for (UInt i = last; i--;) {
        words -= instructions[i]->item_count;
        if (instructions[i]->code_class == CODE_PROJECT)
            flow_preview(instructions[i], words);
    }
    for (UInt i = last + 1; i--;) {
        Instruction *each = instructions[i];
        UInt items = i == last ? trailer.last_items : each->item_count;
        place_stakes();
        position -= items;
        Bool has_effect = items == each->item_count && (items || !each->effects.repeats);
        flow_visit(each, position, has_effect, --state.clock);
    }
}

static UInt walk_some(void)
{
    for (UInt blocks = 0; blocks < BLOCKS_AT_A_TIME; blocks++) {
        if (position == trace_start)
            return WALK_INTERVAL_DONE;
        Trailer trailer = ((const Trailer *)position)[-1];
        if (!trailer.block) {
            position -= sizeof(TracedEvent) / sizeof *position;
            walk_event((const TracedEvent *)position);
            continue;
        }
        TracedBlock *block = (TracedBlock *)(trace_area + trailer.block);
        if (block->epoch != program_epoch && !program_prepare(block, (Addr *)&state.pc))
            return WALK_NEEDS_SITE;
        position--;
        walk_block(block->prepared, trailer);
    }
    return WALK_MORE;
}

static void set_rules(const Factors *factors, SizeT size)
{
    const Factors *end = factors + CODE_CLASS_COUNT * LINK_COUNT;
    flow_set_factors(factors);
    weights_init((const Span *)end, (size - (end - factors) * sizeof *end) / sizeof(Span));
    program_init(NULL, 0);
}

static void load(const Interval *interval)
{
    state.clock = interval->last_clock;
    flow_switch_to(interval->thread);
    trace_start = (const ULong *)(trace_area + interval->start);
    position = (const ULong *)(trace_area + interval->end);
}

static Bool answer(const Header *header, const void *payload, Int fd UNUSED)
{
    switch (header->kind) {
    case REQUEST_BLAME_WALK:
        state.status = walk_some();
        control_reply(&state, sizeof state);
        return True;
    case REQUEST_BLAME_TALLIES:
        control_reply(tallies.data, tallies.size);
        return True;
    case REQUEST_BLAME_RULES:
        set_rules(payload, header->size);
        break;
    case REQUEST_BLAME_STAKES:
        buffer_append(&stakes, payload, header->size);
        break;
    case REQUEST_BLAME_HINTS:
        hints_add(payload, header->size / sizeof(Hint));
        break;
    case REQUEST_BLAME_SITES:
        if (!header->size)
            program_forget_sites();
        program_add_sites(payload, header->size / sizeof(Site));
        break;
    case REQUEST_BLAME_LOAD:
        load(payload);
        break;
    default:
        return False;
    }
    control_reply(NULL, 0);
    return True;
}

const Pass blame_pass = {.answer = answer};
