/* A chain follows one value. Where its bytes were written apart, it goes with the latest. */
#include "slicing/walker.h"

static UInt live_bytes = ~0U; /* as far as we know */
static ULong last_hop;

/* A sum whose base Python is asked for. */
static struct {
    Instruction *instruction;
    Operand operands[2];
    ULong words[MAX_ITEMS];
} question;

static void forget_registers(Context *context)
{
    VG_(memset)(context->registers, 0, sizeof context->registers);
}

static void forget_everything(void)
{
    memory_take_range(0, 1ULL << 62, NULL);
    contexts_visit(forget_registers);
}

static Bool has_live_register;

static void look_at_registers(Context *context)
{
    for (UInt place = 0; place < PLACE_COUNT; place++)
        has_live_register |= context->registers[place] != 0;
}

Bool chain_rests_in_memory(void)
{
    has_live_register = False;
    contexts_visit(look_at_registers);
    return !has_live_register && !walker.state.end && !walker.unplaced && !arithmetic_is_walked();
}

static void describe(const Operand *operand, Addr base, ULong *space, ULong *start)
{
    *space = operand->item == REGISTER_ITEM ? IN_REGISTER : IN_MEMORY;
    *start = operand->offset + (operand->item == REGISTER_ITEM ? 0 : base);
}

static Addr base_of(const Operand *operand, const ULong *words)
{
    return operand->item == REGISTER_ITEM ? 0 : words[operand->item];
}

static void add_hop(const Operand *written, Addr base)
{
    Execution *instance = walker.context->instance;
    if (instance->serial && instance->serial == last_hop)
        return;
    if (instance->record)
        instance_close(instance);
    instance_join(NEARNESS | 1);
    last_hop = instance->serial;
    InstanceRecord *record = instance_record(instance_ensure_record(instance));
    describe(written, base, &record->space, &record->address);
    record->size = written->size;
}

void chain_end(UInt end, const Operand *written, Addr address)
{
    if (walker.state.end || !arithmetic_settle())
        return;
    if (written)
        add_hop(written, address);
    walker.state.end = end;
    walker.state.end_clock = walker.clock;
    walker.stop |= !walker.unplaced;
    forget_everything();
}

static void go_on(const Operand *operand, const ULong *words, Cell cell)
{
    describe(operand, base_of(operand, words), &walker.state.space, &walker.state.start);
    live_bytes = __builtin_popcount(live_mask(cell));
    if (walker.state.space == IN_MEMORY && memory_is_constant(walker.state.start))
        chain_end(END_READ_ONLY, NULL, 0);
    else
        operand_want(operand, words, cell);
}

/* The operand is live already, though perhaps only some of its bytes. */
void chain_follow(const Operand *operand, Addr base)
{
    describe(operand, base, &walker.state.space, &walker.state.start);
    live_bytes = 0;
}

void chain_choose_base(UInt which)
{
    if (which & TERM_IS_OFFSET) /* arithmetic is what makes one */
        walker.rules.flags &= ~WALK_ARITHMETIC;
    which &= 1;
    question.instruction->base = 1 + which;
    go_on(&question.operands[which], question.words,
          cell_of(NEARNESS | 1, question.operands[which].size));
}

static UInt operands_by(const Product *output, const ULong *words, UInt step, const Operand **found)
{
    UInt count = 0;
    for (const Operand *each = output->operands; each < output->operands + output->operand_count;
         each++)
        if (each->step == step && operand_applies(each, words) && count < 2)
            found[count++] = each;
    return count;
}

static void follow_base(Instruction *instruction, const ULong *words, const Operand **terms,
                        UInt count)
{
    if (count == 1 || instruction->base) {
        const Operand *base = terms[count == 1 ? 0 : instruction->base - 1];
        go_on(base, words, cell_of(NEARNESS | 1, base->size));
        return;
    }
    question.instruction = instruction;
    VG_(memcpy)(question.words, words, instruction->item_count * sizeof *words);
    question.operands[0] = *terms[0];
    question.operands[1] = *terms[1];
    WalkState *state = &walker.state;
    describe(terms[0], base_of(terms[0], words), &state->space, &state->start);
    describe(terms[1], base_of(terms[1], words), &state->other_space, &state->other_start);
    state->status = WALK_NEEDS_BASE;
    walker.stop = True;
}

static UInt end_of(const Product *output, const ULong *words)
{
    for (const Operand *each = output->operands; each < output->operands + output->operand_count;
         each++)
        if (each->step < STEP_ADDRESS && operand_applies(each, words) &&
            output->end != END_PROCESSOR)
            return END_COMPUTED;
    return output->end;
}

/* An extension in place, such as `movzbl %al,%eax`, writes only what is above the value. */
static Bool only_extends(const Product *output)
{
    const Operand *to = &output->to;
    if (to->item != REGISTER_ITEM || to->offset / CELL >= REG_RIP)
        return False;
    Cell all = _mm_loadu_si128((Cell *)(walker.context->registers + to->offset / CELL * CELL));
    UInt below = live_mask(_mm_and_si128(all, first_lanes[to->offset % CELL]));
    if (below)
        live_bytes = __builtin_popcount(below);
    return below != 0;
}

void chain_visit(Instruction *instruction, const ULong *words)
{
    const Effects *effects = &instruction->effects;
    const Product *output = NULL;
    const Operand *from[2];
    Cell cell = _mm_setzero_si128();
    UInt stores = 0;
    for (const Product *each = effects->outputs; each < effects->outputs + effects->output_count;
         each++) {
        Cell taken = operand_take(&each->to, words);
        stores += !cell_is_dead(taken) && each->to.item != REGISTER_ITEM;
        if (!cell_is_dead(taken) && (!output || !operands_by(output, words, STEP_COPY, from))) {
            if (!output || operands_by(each, words, STEP_COPY, from)) {
                output = each;
                cell = taken;
            }
        }
    }
    if (!output || (!operands_by(output, words, STEP_COPY, from) && only_extends(output)))
        return;
    if ((UInt)__builtin_popcount(live_mask(cell)) < live_bytes) {
        walker.state.narrowed |= stores > 1 || !memory_is_dead();
        forget_everything();
    }
    if (walker.interval.muted) {
        chain_end(END_MUTED, NULL, 0);
        return;
    }

    if (!is_bookkeeping(output, cell_demand(cell))) {
        Operand written = live_part(output->to, cell);
        add_hop(&written, base_of(&written, words));
        cell = _mm_andnot_si128(_mm_set1_epi16(SAVED), cell);
    }
    UInt count = operands_by(output, words, STEP_COPY, from);
    if (count)
        go_on(from[0], words, from[0]->lanewise ? cell : cell_of(NEARNESS | 1, from[0]->size));
    else if (walker.rules.flags & WALK_ARITHMETIC &&
             (count = operands_by(output, words, STEP_OFFSET, from)))
        follow_base(instruction, words, from, count);
    else if (walker.rules.flags & WALK_FORMULAS && instruction->code_class == CODE_PROJECT &&
             end_of(output, words) == END_COMPUTED)
        arithmetic_begin(instruction, output, words, cell);
    else
        chain_end(end_of(output, words), NULL, 0);
}
