/* Takes a chain through the arithmetic of one line.

   While the line is being walked, all the operands of its result are live. When the line is left,
   the chain goes on if they come down to one value. Otherwise it ends, and lists them. */
#include "slicing/walker.h"

enum { MAX_INPUTS = 16, MAX_FORMULAS = 32 };

typedef struct {
    Operand operand; /* in memory, its item is 0 and its address is `base` */
    ULong base;
} Input;

static struct {
    Context *context; /* NULL unless a line's arithmetic is being walked */
    SizeT depth;
    ULong serial;
    Input inputs[MAX_INPUTS];
    UInt count;
} formula;

/* The last instruction of each formula that the chain has been through, and its hop. */
static struct {
    Addr pc;
    UInt hop;
} passed[MAX_FORMULAS];
static UInt passed_count;

static Addr start_of(const Input *input) { return input->base + input->operand.offset; }

static Bool overlap(const Input *one, const Input *other)
{
    return one->operand.item == other->operand.item &&
           start_of(one) < start_of(other) + other->operand.size &&
           start_of(other) < start_of(one) + one->operand.size;
}

static Cell peek(const Operand *operand, const ULong *words)
{
    Cell cell = operand_take(operand, words);
    operand_want(operand, words, cell);
    return cell;
}

/* A value that is read twice, or at two widths, is one input. */
static Bool add_input(const Operand *operand, const ULong *words)
{
    Bool in_register = operand->item == REGISTER_ITEM;
    Input new = {{.offset = operand->offset,
                  .size = operand->size,
                  .item = in_register ? REGISTER_ITEM : 0},
                 in_register ? 0 : words[operand->item]};
    for (Input *each = formula.inputs; each < formula.inputs + formula.count; each++) {
        if (overlap(each, &new)) {
            if (new.operand.size > each->operand.size)
                *each = new;
            return True;
        }
    }
    if (formula.count == MAX_INPUTS)
        return False;
    formula.inputs[formula.count++] = new;
    return True;
}

static void drop_dead_inputs(void)
{
    for (UInt i = formula.count; i--;)
        if (cell_is_dead(peek(&formula.inputs[i].operand, &formula.inputs[i].base)))
            formula.inputs[i] = formula.inputs[--formula.count];
}

/* False if the output comes from something that is neither a constant nor an operand. */
static Bool want_operands(const Product *output, const ULong *words, Cell cell)
{
    Bool has_operand = False, is_looked_up = False, is_indexed = False;
    for (const Operand *each = output->operands; each < output->operands + output->operand_count;
         each++) {
        if (!operand_applies(each, words))
            continue;
        is_indexed |= each->step == STEP_ADDRESS;
        if (each->step >= STEP_ADDRESS)
            continue;
        has_operand = True;
        if (each->item != REGISTER_ITEM && memory_is_constant(words[each->item] + each->offset)) {
            is_looked_up = True;
            continue;
        }
        operand_want(each, words, each->lanewise ? cell : cell_of(NEARNESS | 1, each->size));
        if (!add_input(each, words))
            return False;
    }
    if (output->end == END_PROCESSOR || (is_looked_up && is_indexed))
        return False;
    return has_operand || output->end != END_STACK_ADDRESS;
}

static void give_up(void)
{
    formula.context = NULL;
    chain_end(END_COMPUTED, NULL, 0);
}

/* Returns whether the chain goes on. The inputs hold their values at `clock`. */
static Bool settle(ULong clock)
{
    formula.context = NULL;
    if (formula.count == 1) {
        const Input *only = formula.inputs;
        chain_follow(&only->operand, only->base);
        return True;
    }
    for (const Input *each = formula.inputs; each < formula.inputs + formula.count; each++)
        *(OperandRecord *)buffer_grow(&tables[TABLE_OPERANDS], sizeof(OperandRecord)) =
            (OperandRecord){clock, each->operand.item == REGISTER_ITEM ? IN_REGISTER : IN_MEMORY,
                            start_of(each), each->operand.size};
    give_up();
    return False;
}

void arithmetic_begin(const Instruction *instruction, const Product *output, const ULong *words,
                      Cell cell)
{
    Execution *instance = walker.context->instance;
    for (UInt i = 0; i < passed_count; i++)
        if (passed[i].pc == instruction->pc)
            walker.state.looping_hop = passed[i].hop;
    if (walker.state.looping_hop || walker.state.omitted || passed_count == MAX_FORMULAS ||
        !instance->record) {
        give_up();
        return;
    }
    passed[passed_count].pc = instruction->pc;
    passed[passed_count++].hop = instance->record;
    instance_record(instance->record)->computes = True;
    formula.context = walker.context;
    formula.depth = walker.context->frames.size;
    formula.serial = instance->serial;
    formula.count = 0;
    if (!want_operands(output, words, cell) || !formula.count)
        give_up();
}

Bool arithmetic_is_walked(void) { return formula.context != NULL; }

Bool arithmetic_settle(void) { return !formula.context || settle(walker.clock + 1); }

Bool arithmetic_visit(const Instruction *instruction, const ULong *words, Bool has_effect)
{
    Context *context = walker.context;
    if (!formula.context)
        return False;
    Bool in_thread = context == formula.context;
    Bool in_line = in_thread && context->instance->serial == formula.serial;
    if (in_thread && !in_line && context->frames.size <= formula.depth)
        return !arithmetic_settle();

    const Effects *effects = &instruction->effects;
    Bool writes_input = False;
    for (UInt i = 0; has_effect && i < effects->output_count; i++)
        writes_input |= !cell_is_dead(peek(&effects->outputs[i].to, words));
    if (!writes_input)
        return True;
    if (!in_line || instruction->code_class != CODE_PROJECT || walker.interval.muted)
        return !arithmetic_settle();

    Cell cells[MAX_OUTPUTS];
    for (UInt i = 0; i < effects->output_count; i++)
        cells[i] = operand_take(&effects->outputs[i].to, words);
    drop_dead_inputs();
    Bool is_known = True;
    for (UInt i = 0; is_known && i < effects->output_count; i++)
        is_known = cell_is_dead(cells[i]) || want_operands(&effects->outputs[i], words, cells[i]);
    if (!is_known || !formula.count)
        give_up();
    return True;
}
