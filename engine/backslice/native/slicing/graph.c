#include "slicing/graph.h"

static Bool is_node;

static Buffer contracts; /* in order of clock */

/* The call being walked that has a contract. */
static struct {
    Contract contract;
    Demand demand;
    UInt node;
} call;

/* After `if (c == '0')` a compiler stores '0' in place of `c`, as it does in `scanf`. The branches
   of summarised code are not known, so we look for that comparison just before the store. */
static struct {
    ULong earliest;
    UChar character;
    Demand demand;
} echo;

enum { ECHO_REACH = 32 };

static UChar last_byte(const Instruction *instruction)
{
    return instruction->traced->code[instruction->traced->length - 1];
}

static void seek_echo(const Instruction *instruction)
{
    const Product *first = instruction->effects.outputs;
    if (walker.clock < echo.earliest) {
        echo.demand = 0;
    } else if (instruction->effects.output_count && first->operand_count &&
               first->operands->step == STEP_COMPARE && last_byte(instruction) == echo.character) {
        lanes_want(walker.context->registers + PLACE_FLAGS, cell_of(echo.demand, 1));
        echo.demand = 0;
    }
}

static const Operand *copied_operand(const Product *output, const ULong *words)
{
    for (const Operand *each = output->operands; each < output->operands + output->operand_count; each++)
        if (each->step == STEP_COPY && each->lanewise && operand_applies(each, words))
            return each;
    return NULL;
}

static Bool writes_constant(const Effects *effects)
{
    if (effects->transfer || !effects->output_count || effects->outputs[0].end != END_CONSTANT)
        return False;
    for (const Product *output = effects->outputs; output < effects->outputs + effects->output_count; output++)
        for (UInt i = 0; i < output->operand_count; i++)
            if (output->operands[i].step < STEP_ADDRESS)
                return False;
    return True;
}

void graph_set_contracts(const Contract *all, SizeT size)
{
    VG_(memcpy)(buffer_grow(&contracts, size), all, size);
}

static const Contract *contract_returning(Addr slot)
{
    const Contract *first = (const Contract *)contracts.data;
    SizeT count = contracts.size / sizeof *first;
    while (count && first[count - 1].clock > walker.clock)
        count--;
    contracts.size = count * sizeof *first;
    const Contract *last = count ? first + count - 1 : NULL;
    return last && last->slot == slot && last->return_address == walker.context->next_pc ? last : NULL;
}

static void want_text(Addr start, ULong size, UInt step, Demand demand)
{
    const Execution *instance = walker.context->instance;
    for (ULong done = 0; start && demand && done < size; done += CELL) {
        UInt part = min_of(CELL, size - done);
        memory_want(start + done, part, cell_of(demand | (instance->sampled ? WATCHED : 0), part));
        if (instance->sampled && !memory_is_constant(start + done))
            watchers_add(start + done, part, instance->record, step, &(UseRecord){0});
    }
}

/* The result is taken to come from the bytes that the contract names, and from no instruction. */
static void keep_contract(const Contract *contract, UInt code_class)
{
    Context *context = walker.context;
    Demand demand = cell_demand(lanes_take(context->registers + PLACE_RAX, CELL));
    if (!demand)
        return;
    Watcher *watchers = watchers_take(register_key(context->number, PLACE_RAX), CELL, NULL);
    demand = instance_join(demand);
    watchers_resolve(watchers, context->instance->record);
    want_text(contract->first, contract->size, contract->step, follow(code_class, contract->step, demand));
    want_text(contract->second, contract->size, contract->step, follow(code_class, contract->step, demand));
    call.contract = *contract;
    call.demand = demand;
    call.node = context->instance->sampled ? context->instance->record : 0;
}

/* At its first instruction, the result comes to depend on the arguments and on the call. */
static void leave_contract(const Instruction *entry)
{
    static const UShort places[] = {PLACE_RDI, PLACE_RSI, PLACE_RDX};
    Context *context = walker.context;
    for (UInt i = 0; i < call.contract.arguments; i++)
        lanes_want(context->registers + places[i], cell_of(follow(CODE_LIBRARY, STEP_ADDRESS, call.demand), CELL));
    UInt own = context->instance->record;
    context->instance->record = call.node;
    wait_for_branch(entry->site, follow(CODE_LIBRARY, STEP_CONTROL, call.demand), entry->pc, call.node != 0);
    context->instance->record = own;
    call.demand = 0;
}

void graph_before(const Instruction *instruction, const ULong *words, UInt code_class)
{
    const Effects *effects = &instruction->effects;
    Execution *instance = walker.context->instance;
    if (instance->record)
        instance_close(instance);
    is_node = tables[TABLE_NODES].size < MAX_NODES * sizeof(NodeRecord) && code_class != CODE_SUMMARISED &&
              (effects->transfer || !effects->output_count || !copied_operand(effects->outputs, words));
    if (is_node)
        instance->serial = 0;
    if (echo.demand && code_class == CODE_SUMMARISED)
        seek_echo(instruction);
    fence_before(instruction, words);
    if (effects->transfer != RETURNS || code_class != CODE_LIBRARY)
        return;
    const Contract *contract = contract_returning(words[effects->slot_item]);
    if (contract && contract->is_fence)
        fence_enter(contract);
    else if (contract)
        keep_contract(contract, code_class);
}

void graph_join(Execution *instance)
{
    instance->sampled = is_node;
    if (is_node)
        instance_ensure_record(instance);
}

void graph_after(const Instruction *instruction, const ULong *words, Demand demand)
{
    const Effects *effects = &instruction->effects;
    Execution *instance = walker.context->instance;
    fence_after();
    if (call.demand && walker.clock == call.contract.clock)
        leave_contract(instruction);
    if (demand && walker.context->frame->summarised && !walker.context->frame->converting &&
        writes_constant(effects) && effects->outputs->to.size == 1 && last_byte(instruction)) {
        echo.earliest = walker.clock - ECHO_REACH;
        echo.character = last_byte(instruction);
        echo.demand = demand & (NEARNESS | LABELS);
    }
    if (instance->sampled) {
        NodeRecord *node = buffer_grow(&tables[TABLE_NODES], sizeof *node);
        *node = (NodeRecord){.number = instance->record,
                             .clock = walker.clock,
                             .thread = walker.context->thread,
                             .pc = instruction->pc,
                             .line = instruction->site->line,
                             .labels = demand & LABELS};
        if (effects->transfer == CALLS) {
            node->kind = NODE_CALL;
        } else if (effects->transfer == BRANCHES || effects->transfer == JUMPS) {
            node->kind = NODE_BRANCH;
        } else if (writes_constant(effects)) {
            const Operand *to = &effects->outputs[0].to;
            node->kind = to->item == REGISTER_ITEM ? NODE_REGISTER_CONSTANT : NODE_MEMORY_CONSTANT;
            node->start = to->item == REGISTER_ITEM ? to->offset : operand_key(to, words);
            node->size = to->size;
        }
    }
    is_node = instance->sampled = False;
}

Watcher *graph_relay(const Product *output, const ULong *words, Cell cell, Watcher *watchers)
{
    const Operand *from = copied_operand(output, words);
    if (!from)
        return watchers;
    watchers_shift(watchers, operand_key(&output->to, words), operand_key(from, words));
    operand_want(from, words, _mm_and_si128(cell, _mm_set1_epi16((short)(NEARNESS | LABELS | WATCHED))));
    return NULL;
}

void graph_add_edge(UInt user, UInt source, UInt step)
{
    if (step == STEP_CONTROL || step == STEP_EQUAL || step == STEP_COMPARE)
        *(LinkRecord *)buffer_grow(&tables[TABLE_LINKS], sizeof(LinkRecord)) = (LinkRecord){user, source, step};
}

void graph_note_readers(Addr start, Addr end)
{
    for (Addr address = start; address < end; address++)
        watchers_note_readers(watchers_take(address, 1, NULL), walker.clock, address);
}
