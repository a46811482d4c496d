/* Walks one instruction, whatever it is and whatever the walk is for. */
#include "slicing/graph.h"

static UseRecord use_of(const Instruction *instruction, const Operand *operand, const ULong *words)
{
    Bool in_register = operand->item == REGISTER_ITEM;
    return (UseRecord){instruction->pc,
                       walker.clock,
                       walker.context->thread,
                       instruction->site->line,
                       in_register ? IN_REGISTER : IN_MEMORY,
                       in_register ? operand->offset : operand_key(operand, words),
                       operand->size};
}

static Bool may_be_variable(const Instruction *instruction, const UseRecord *use)
{
    if (use->space == IN_MEMORY)
        return !memory_is_constant(use->start);
    return use->start != PLACE_RBP || !(instruction->site->flags & SITE_FRAME_POINTER);
}

static void watch(const Instruction *instruction, const Operand *operand, const ULong *words,
                  UInt step)
{
    UseRecord use = use_of(instruction, operand, words);
    if (!may_be_variable(instruction, &use))
        return;
    watchers_add(operand_key(operand, words), operand->size, walker.context->instance->record,
                 max_of(step, operand->step), &use);
}

static void note_uses(Instruction *instruction, const ULong *words)
{
    instruction->uses_noted = True;
    const Effects *effects = &instruction->effects;
    for (UInt i = 0; instruction->code_class == CODE_PROJECT && i <= effects->output_count; i++) {
        const Product *output =
            i < effects->output_count ? &effects->outputs[i] : &effects->decision;
        for (UInt j = 0; j < output->operand_count; j++) {
            UseRecord use = use_of(instruction, &output->operands[j], words);
            if (may_be_variable(instruction, &use) &&
                (use.space == IN_MEMORY || use.start / CELL != REG_EFLAGS))
                *(UseRecord *)buffer_grow(&tables[TABLE_USES], sizeof use) = use;
        }
    }
}

/* `cell` has the output's live bytes, and `demand` is all of theirs. */
static inline void want_operands(const Instruction *instruction, const Product *output,
                                 const ULong *words, UInt code_class, Cell cell, Demand demand,
                                 UInt inherited)
{
    Demand watched = walker.context->instance->sampled ? WATCHED : 0;
    for (const Operand *each = output->operands; each < output->operands + output->operand_count;
         each++) {
        if (!operand_applies(each, words))
            continue;
        Cell wanted;
        if (each->step == STEP_COPY && each->lanewise) {
            wanted = _mm_andnot_si128(cell_dead_lanes(cell),
                                      _mm_set1_epi16((demand & NEARNESS) | watched));
            wanted = _mm_or_si128(wanted, _mm_and_si128(cell, _mm_set1_epi16(LABELS)));
        } else {
            Demand followed = follow(code_class, each->step, demand);
            if (!followed)
                continue;
            wanted = _mm_set1_epi16(followed | watched);
            wanted = each->lanewise ? _mm_andnot_si128(cell_dead_lanes(cell), wanted)
                                    : _mm_and_si128(first_lanes[each->size], wanted);
        }
        operand_want(each, words, wanted);
        if (UNLIKELY(watched)) {
            Operand part = live_part(*each, wanted);
            watch(instruction, &part, words, inherited);
        }
    }
}

static UInt resolve(Watcher *watchers)
{
    return watchers ? watchers_resolve(watchers, instance_ensure_record(walker.context->instance))
                    : STEP_COPY;
}

static inline Bool goes_further(void)
{
    return LIKELY(!(walker.rules.flags & WALK_NEIGHBOURS)) || walker.context->instance->forced;
}

/* A save or restore hands the demand on as it is. */
static void pass_through(const Product *output, const ULong *words, Cell cell, Watcher *watchers)
{
    const Operand *from = output->operands;
    if (output->operand_count && from->step == STEP_COPY) {
        operand_want(from, words, cell);
        watchers_move(watchers, operand_key(from, words));
    } else {
        watchers_resolve(watchers, 0);
    }
}

/* The text that a library reads for a forced line counts as used by it. Its own state, which it
   reads a word at a time, does not. */
static void force_library_reads(const Instruction *instruction, const ULong *words, Demand demand)
{
    for (UInt item = 0; item < instruction->item_count; item++) {
        UInt kind = instruction->traced->items[item] & ITEM_CHOICE,
             size = instruction->traced->items[item] & 0x3f;
        if (kind != ITEM_READ || (size > 2 && size < 16) || !words[item])
            continue;
        for (UInt done = 0; done < size; done += CELL) {
            Operand operand = {
                .offset = done, .size = min_of(size, CELL), .item = item, .step = STEP_COMPUTE};
            instance_join(demand);
            operand_want(&operand, words, cell_of(demand | WATCHED, operand.size));
            if (walker.context->instance->sampled)
                watch(instruction, &operand, words, STEP_COPY);
        }
    }
}

/* Text that the library itself wrote, into a buffer of its own, would lead to that state. */
static Bool is_own_text(UInt code_class, Demand demand)
{
    return code_class != CODE_PROJECT && walker.context->instance->forced &&
           !(demand & walker.rules.labels);
}

/* Returns the demand on the instruction, for what it wrote. */
static inline Demand visit_outputs(Instruction *instruction, const ULong *words, UInt code_class,
                                   Demand forced)
{
    static Cell cells[MAX_OUTPUTS];
    static Demand demands[MAX_OUTPUTS];
    static Watcher *watchers[MAX_OUTPUTS];
    const Product *outputs = instruction->effects.outputs;
    UInt count = instruction->effects.output_count;
    Demand any = forced, joined = 0;
    for (UInt i = 0; i < count; i++) {
        cells[i] = operand_take(&outputs[i].to, words);
        any |= demands[i] = cell_is_dead(cells[i]) ? 0 : cell_demand(cells[i]);
    }
    if (!any)
        return 0;
    for (UInt i = 0; UNLIKELY(any & WATCHED) && i < count; i++)
        if (demands[i] & WATCHED)
            watchers[i] =
                watchers_take(operand_key(&outputs[i].to, words), outputs[i].to.size, NULL);

    for (UInt i = 0; i < count; i++) {
        const Product *output = &outputs[i];
        Demand demand = demands[i];
        Watcher *watching = demand & WATCHED ? watchers[i] : NULL;
        if (output->role && is_bookkeeping(output, demand)) {
            pass_through(output, words, cells[i], watching);
            continue;
        }
        if (UNLIKELY(forced) &&
            (output->role != ROLE_SPILL || output->to.item == REGISTER_ITEM || demand)) {
            cells[i] = cell_merge(cells[i], cell_of(forced, output->to.size));
            demand = demand_merge(demand, forced);
        }
        if (!demand)
            continue;
        if (UNLIKELY(walker.interval.muted ||
                     (demand & WATCHED && is_own_text(code_class, demand)))) {
            watchers_resolve(watching, 0);
            continue;
        }
        if (UNLIKELY(watching) && graph_is_wanted())
            watching = graph_relay(output, words, cells[i], watching);
        demand = instance_join(demand);
        joined = demand_merge(joined, demand);
        UInt inherited = UNLIKELY(watching) ? resolve(watching) : STEP_COPY;
        if (goes_further())
            want_operands(instruction, output, words, code_class, cells[i], demand, inherited);
    }
    return joined;
}

static Demand decide(Instruction *instruction, const ULong *words, UInt code_class, Demand demand,
                     Watcher *watchers)
{
    if (UNLIKELY(walker.interval.muted)) {
        watchers_resolve(watchers, 0);
        return 0;
    }
    demand = instance_join(demand);
    UInt inherited = resolve(watchers);
    Product decision = instruction->effects.decision;
    Operand flags;
    if (instruction->effects.transfer == BRANCHES) {
        Bool taken = walker.context->next_pc != instruction->pc + instruction->traced->length;
        if (code_class == CODE_PROJECT)
            note_branch(instruction, demand, taken);
        if (instruction->effects.equal_when == 1 + taken && decision.operand_count == 1) {
            flags = decision.operands[0];
            flags.step = STEP_EQUAL;
            decision.operands = &flags;
        }
    }
    if (goes_further())
        want_operands(instruction, &decision, words, code_class, _mm_setzero_si128(), demand,
                      inherited);
    return demand;
}

/* Returns the demand on the instruction, for where it sent the thread. */
static Demand visit_transfer(Instruction *instruction, const ULong *words, UInt code_class,
                             Demand forced)
{
    Context *context = walker.context;
    Transfer transfer = instruction->effects.transfer;
    Watcher *watchers = NULL;
    Demand demand = context->target_blame;
    context->target_blame = 0;
    if (demand) { /* the jump is the criterion itself */
        instance_join(demand);
        context->instance->nearness = NEARNESS;
        code_class = min_of(code_class, CODE_LIBRARY);
    }
    if (transfer == BRANCHES || transfer == JUMPS)
        demand = demand_merge(demand, take_decided(instruction->site->join, &watchers));
    if (context->frame->carried && code_class != CODE_SUMMARISED) {
        Demand carried = context->frame->carried;
        context->frame->carried = 0;
        if (carried & WATCHED)
            watchers = watchers_take(carried_key(context), CELL, watchers);
        demand = demand_merge(demand, carried);
    }
    if (transfer != RETURNS)
        demand = demand_merge(demand, forced);
    return demand ? decide(instruction, words, code_class, demand, watchers) : 0;
}

static Demand take_blame(void)
{
    Context *context = walker.context;
    Demand demand = walker.interval.muted ? 0 : instance_join(context->blame);
    watchers_resolve(context->blame_watchers, demand && context->blame_watchers
                                                  ? instance_ensure_record(context->instance)
                                                  : 0);
    context->blame = 0;
    context->blame_watchers = NULL;
    return demand;
}

static inline void join_slice(Instruction *instruction, const ULong *words, UInt code_class,
                              Demand demand)
{
    Context *context = walker.context;
    Frame *frame = context->frame;
    if (UNLIKELY(!instruction->uses_noted))
        note_uses(instruction, words);
    if (UNLIKELY(walker.rules.flags & WALK_MEMBERS))
        set_bit(TABLE_MEMBERS, walker.clock - walker.interval.first_clock);
    if (code_class != CODE_PROJECT)
        frame->library = demand_merge(frame->library, demand);
    if (!goes_further())
        return;
    if (UNLIKELY(instruction->effects.transfer == CALLS_SYSTEM))
        want_syscall_arguments(follow(code_class, STEP_ADDRESS, demand));
    await_control(context, instruction, follow(code_class, STEP_CONTROL, demand));
}

void visit(Instruction *instruction, const ULong *words, Bool has_effect)
{
    Context *context = walker.context;
    Transfer transfer = instruction->effects.transfer;
    if (transfer == RETURNS)
        frames_enter_callee(instruction, words[instruction->effects.slot_item]);
    else if (transfer == CALLS)
        frames_leave_callee(words[instruction->effects.slot_item]);
    if (instruction->place != context->frame->place)
        frames_enter_place(instruction->site);

    Frame *frame = context->frame;
    UInt code_class = code_class_in(frame, instruction);
    Demand demand = 0, forced = 0;
    if (graph_is_wanted())
        graph_before(instruction, words, code_class);
    if (UNLIKELY(context->instance->forced) && walker.clock >= walker.rules.forced_since) {
        if (code_class == CODE_PROJECT)
            forced = NEARNESS | walker.rules.labels;
        else if (code_class == CODE_LIBRARY)
            force_library_reads(instruction, words, NEARNESS | walker.rules.text_labels);
    }
    if (UNLIKELY(walker.rules.flags & WALK_CHAIN)) {
        Bool had_ended = walker.state.end;
        if (!had_ended && !arithmetic_visit(instruction, words, has_effect) && has_effect)
            chain_visit(instruction, words);
        if (transfer == CALLS_SYSTEM && (context->instance->unplaced || !had_ended) &&
            !walker.state.syscall &&
            (walker.state.end == END_SYSCALL || walker.state.end == END_DISCARDED))
            walker.state.syscall = 1 + context->syscall;
    } else {
        if (has_effect)
            demand = visit_outputs(instruction, words, code_class, forced);
        if (transfer || frame->carried)
            demand = demand_merge(demand, visit_transfer(instruction, words, code_class, forced));
        if (UNLIKELY(context->blame))
            demand = demand_merge(demand, take_blame());
        if (demand)
            join_slice(instruction, words, code_class, demand);
        if (graph_is_wanted())
            graph_after(instruction, words, demand);
    }
    if (code_class == CODE_PROJECT) {
        frame->instance.start = walker.clock;
        if (UNLIKELY(frame->instance.unplaced))
            instance_place(&frame->instance, instruction->pc);
    }
}
