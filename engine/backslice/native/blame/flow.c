/* Control dependence is found as in slicing/frames.c. A jump also depends on what its other side
   would have written, which is how code that did not run gets blame. */
#include "blame/flow.h"

enum { RECENT_OBJECTS = 8, OBJECT_SIZE = 64 };

/* Instructions that wait for the jump which let them run. */
typedef struct {
    Weight weight;
    UInt enter;
    UInt leave;
} Waiting;

typedef struct {
    Weight carried; /* waits for whatever brought the thread into this function */
    ULong function;
    Addr slot; /* of its return address; 0 if unknown */
    Addr frame_pointer;
    UInt first_waiting;
    Bool summarised;
} Frame;

/* A thread, or a signal handler that interrupts one. */
typedef struct Context {
    Weight registers[PLACE_COUNT + CELL];
    Weight forced; /* falls on the instruction that is walked next */
    struct Context *interrupted;
    UInt thread;
    Buffer frames;
    Buffer waiting;
    Frame *frame; /* the innermost */
    Addr next_pc;
    Addr objects[RECENT_OBJECTS];
    UInt object_count;
} Context;

static Weight factors[CODE_CLASS_COUNT][LINK_COUNT];
static Buffer contexts; /* by thread */
static Context *context;

void flow_set_factors(const Factors *each)
{
    for (UInt code = 0; code < CODE_CLASS_COUNT; code++)
        for (UInt link = 0; link < LINK_COUNT; link++, each++)
            factors[code][link] =
                (Weight){float_of(each->blame), float_of(each->blame), float_of(each->trust), 0};
}

/* Trust holds blame back only where it has reached. So what it loses on a link, blame must pay. */
static inline Weight crossed(Weight weight, UInt code_class, UInt link)
{
    Weight result = _mm_and_ps(weight, (Weight)(__v4si){-1, -1, -1, 0}) * factors[code_class][link];
    float paid = (1 - weight[TRUST]) / (1 - result[TRUST]);
    result *= (Weight){paid, paid, 1, 0};
    result = _mm_and_ps(result, _mm_cmpgt_ps(result, _mm_set1_ps(1e-9f)));
    UInt route = route_of(weight), old_link = route % (1 << LINK_BITS);
    return with_route(result, route - old_link + max_of(old_link, link));
}

/* Once a weight has reached a line of the project, that line is what wants the operands. */
static inline Weight claimed(Weight weight, UInt line)
{
    if (!line || route_of(weight) >> LINK_BITS == line)
        return weight;
    return with_route(weight, line >> (ROUTE_BITS - LINK_BITS) ? 0 : line << LINK_BITS);
}

static void push_frame(Context *into, Addr slot, Bool summarised)
{
    into->frame = buffer_grow(&into->frames, sizeof(Frame));
    into->frame->slot = slot;
    into->frame->first_waiting = into->waiting.size / sizeof(Waiting);
    into->frame->summarised = summarised;
}

static Context **slot_of(UInt thread)
{
    Context **slot = buffer_item(&contexts, thread, sizeof(Context *));
    if (!*slot) {
        *slot = VG_(calloc)("context", 1, sizeof(Context));
        (*slot)->thread = thread;
        push_frame(*slot, 0, False);
    }
    return slot;
}

void flow_switch_to(UInt thread) { context = *slot_of(thread); }

void flow_enter_handler(UInt thread)
{
    Context *interrupted = *slot_of(thread);
    *slot_of(thread) = NULL;
    (*slot_of(thread))->interrupted = interrupted;
    flow_switch_to(context->thread);
}

void flow_leave_handler(UInt thread)
{
    Context *handler = *slot_of(thread);
    if (!handler->interrupted)
        return;
    UInt running = context->thread;
    *slot_of(thread) = handler->interrupted;
    VG_(free)(handler->frames.data);
    VG_(free)(handler->waiting.data);
    VG_(free)(handler);
    flow_switch_to(running);
}

void flow_start_thread(UInt child, UInt parent)
{
    const Weight *from = (*slot_of(child))->registers;
    Weight *to = (*slot_of(parent))->registers;
    for (UInt place = 0; place < PLACE_COUNT; place++)
        to[place] = merged(to[place], from[place]);
}

static inline Weight *byte_of(const Operand *operand, const ULong *words, UInt index, Bool made)
{
    if (operand->item == REGISTER_ITEM)
        return context->registers + operand->offset + index;
    Addr address = words[operand->item];
    return address ? weights_at(address + operand->offset + index, made) : NULL;
}

static inline Bool is_in_one_page(const Operand *operand, const ULong *words)
{
    return operand->item == REGISTER_ITEM ||
           (words[operand->item] + operand->offset) % WEIGHT_PAGE + operand->size <= WEIGHT_PAGE;
}

/* Moves the weights of the written bytes into `lanes`, and returns their greatest. */
static inline Weight take(const Operand *to, const ULong *words, Weight *lanes)
{
    Weight all = no_weight(), *first = byte_of(to, words, 0, False);
    Bool is_whole = is_in_one_page(to, words);
    if (is_whole && !first)
        return all;
    for (UInt i = 0; i < to->size; i++) {
        Weight *byte = is_whole ? first + i : byte_of(to, words, i, False);
        lanes[i] = byte ? *byte : no_weight();
        all = merged(all, lanes[i]);
        if (byte)
            *byte = no_weight();
    }
    return all;
}

/* With a `stride` of 0, every byte gets the first lane. */
static inline void give(const Operand *from, const ULong *words, const Weight *lanes, UInt stride)
{
    Weight *first = byte_of(from, words, 0, True);
    Bool is_whole = is_in_one_page(from, words);
    for (UInt i = 0; i < from->size && (first || !is_whole); i++) {
        Weight *byte = is_whole ? first + i : byte_of(from, words, i, True);
        if (byte)
            *byte = merged(*byte, lanes[i * stride]);
    }
}

void flow_stake(const Stake *stake)
{
    Context *owner = *slot_of(stake->thread);
    Weight weight = {float_of(stake->blame), float_of(stake->echo), float_of(stake->trust), 0};
    weight = with_route(weight, 0);
    if (stake->space == IN_TARGET)
        owner->forced = merged(owner->forced, weight);
    else if (stake->space == IN_CONTROL)
        owner->frame->carried = merged(owner->frame->carried, weight);
    for (ULong i = 0; i < stake->size; i++) {
        Weight *byte = stake->space == IN_REGISTER ? owner->registers + stake->start + i
                                                   : weights_at(stake->start + i, True);
        if (byte)
            *byte = merged(*byte, weight);
    }
}

static inline Waiting *last_waiting(void)
{
    Buffer *waiting = &context->waiting;
    return waiting->size > context->frame->first_waiting * sizeof(Waiting)
               ? (Waiting *)(waiting->data + waiting->size) - 1
               : NULL;
}

/* Takes those that do not post-dominate the block. */
static Weight take_waiting(UInt block)
{
    Weight weight = no_weight();
    for (Waiting *top; (top = last_waiting()) && !(top->enter <= block && block < top->leave);) {
        weight = merged(weight, top->weight);
        context->waiting.size -= sizeof *top;
    }
    return weight;
}

static inline void await_control(const Site *site, Weight weight)
{
    Waiting *top = last_waiting();
    if (!top || top->enter != site->enter) {
        weight = merged(weight, take_waiting(site->enter));
        top = last_waiting();
    }
    if (!top || top->enter != site->enter) {
        top = buffer_grow(&context->waiting, sizeof *top);
        *top = (Waiting){no_weight(), site->enter, site->leave};
    }
    top->weight = merged(top->weight, weight);
}

static void leave_callee(Addr slot)
{
    Frame *frame = context->frame;
    Weight waited = merged(frame->carried, take_waiting(~0U));
    if (frame->slot && frame->slot <= slot) {
        context->frames.size -= sizeof *frame;
        context->frame--;
    } else { /* It never returned, so it stands for its caller. */
        *frame = (Frame){.slot = frame->slot, .first_waiting = frame->first_waiting};
    }
    context->frame->carried = merged(context->frame->carried, waited);
}

static void enter_function(const Site *site)
{
    Frame *frame = context->frame;
    frame->carried = merged(frame->carried, take_waiting(~0U));
    frame->function = site->function;
    frame->frame_pointer = 0;
    if (site->allocator_arguments && !frame->summarised) /* Fresh memory has no history. */
        VG_(memset)(context->registers + PLACE_RAX, 0, CELL * sizeof(Weight));
    frame->summarised = site->code_class != CODE_PROJECT &&
                        (frame->summarised || site->flags & SITE_SUMMARISES);
}

static UInt link_of(const Product *output, const Operand *operand, const ULong *words)
{
    if (operand->step != STEP_ADDRESS)
        return operand->step == STEP_COPY     ? LINK_COPY
               : operand->step == STEP_OFFSET ? LINK_OFFSET
               : operand->step == STEP_CONTROL ? LINK_STORE
                                               : LINK_COMPUTE;
    if (output->to.item != REGISTER_ITEM)
        return LINK_STORE;
    const Operand *read = output->operands;
    return read->item != REGISTER_ITEM && weights_is_constant(words[read->item]) ? LINK_TABLE
                                                                                 : LINK_LOAD;
}

static inline Bool is_left_out(const Instruction *instruction, const Operand *operand,
                               const ULong *words)
{
    if (operand->condition && (words[operand->condition / 2 - 1] != 0) != operand->condition % 2)
        return True;
    return operand->item == REGISTER_ITEM && operand->offset == PLACE_RBP &&
           instruction->site->flags & SITE_FRAME_POINTER;
}

/* `lanes` is NULL for a decision. A culprit's address is as much to blame as its value. */
static inline void give_operands(const Instruction *instruction, const Product *output,
                                 const ULong *words, UInt code_class, Weight weight,
                                 const Weight *lanes, Weight culprit)
{
    for (UInt i = 0; i < output->operand_count; i++) {
        const Operand *each = &output->operands[i];
        if (is_left_out(instruction, each, words))
            continue;
        if (lanes && each->step == STEP_COPY && each->lanewise) {
            give(each, words, lanes, 1);
            continue;
        }
        Weight share = merged(crossed(weight, code_class, link_of(output, each, words)), culprit);
        if (has_weight(share))
            give(each, words, &share, 0);
    }
}

/* Returns the weight of the instruction, for what it wrote. */
static inline Weight visit_outputs(const Instruction *instruction, const ULong *words,
                                   UInt code_class, Weight forced)
{
    static Weight lanes[MAX_OUTPUTS][CELL], weights[MAX_OUTPUTS];
    const Product *outputs = instruction->effects.outputs;
    UInt count = instruction->effects.output_count, line = instruction->site->line;
    Weight all = no_weight();
    for (UInt i = 0; i < count; i++)
        weights[i] = take(&outputs[i].to, words, lanes[i]);
    for (UInt i = 0; i < count; i++) {
        const Product *output = &outputs[i];
        if (!has_weight(merged(weights[i], forced)) || output->role == ROLE_SILENT)
            continue;
        /* A push or a pop of a caller's register is no part of any line's work. */
        Bool is_work = output->role != ROLE_SPILL || instruction->traced->length > 2;
        if (is_work)
            all = merged(all, weights[i]);
        for (UInt j = 0; j < output->to.size; j++) {
            Weight lane = has_weight(weights[i]) ? lanes[i][j] : no_weight();
            lanes[i][j] = is_work ? claimed(lane, line) : lane;
        }
        give_operands(instruction, output, words, code_class, claimed(weights[i], line), lanes[i],
                      claimed(forced, line));
    }
    return all;
}

static Weight worst_grain(Addr start, Long step, ULong mask)
{
    Weight worst = no_weight();
    for (; mask; mask &= mask - 1) {
        Weight weight = weights_worst(start + step * __builtin_ctzll(mask), GRAIN);
        if (net_blame(weight) > net_blame(worst))
            worst = weight;
    }
    return worst;
}

static Weight skipped_writes(const Hint *hint, Bool taken)
{
    Weight local = no_weight(), field = no_weight();
    if (context->frame->frame_pointer)
        local = worst_grain(context->frame->frame_pointer - GRAIN, -GRAIN, hint->locals[taken]);
    if (hint->globals[taken])
        local = merged(local, weights_worst(hint->globals[taken], GRAIN));
    for (UInt i = 0; hint->fields[taken] && i < RECENT_OBJECTS && context->objects[i]; i++) {
        Weight weight = worst_grain(context->objects[i], GRAIN, hint->fields[taken]);
        if (net_blame(weight) > net_blame(field))
            field = weight;
    }
    return merged(crossed(local, CODE_PROJECT, LINK_SKIPPED_LOCAL),
                  crossed(field, CODE_PROJECT, LINK_SKIPPED_FIELD));
}

/* Returns the weight of the instruction, for where it sent the thread. */
static Weight visit_transfer(Instruction *instruction, const ULong *words, UInt code_class,
                             Bool taken, Weight forced)
{
    const Effects *effects = &instruction->effects;
    Weight weight = forced;
    if (effects->transfer == BRANCHES || effects->transfer == JUMPS)
        weight = merged(weight, crossed(take_waiting(instruction->site->join), code_class,
                                        LINK_CONTROL));
    if (code_class != CODE_SUMMARISED) {
        weight = merged(weight, crossed(context->frame->carried, code_class, LINK_CALL));
        context->frame->carried = no_weight();
    }
    if (effects->transfer == BRANCHES && code_class == CODE_PROJECT)
        weight = merged(weight, skipped_writes(hint_of(instruction), taken));
    if (has_weight(weight) && (effects->transfer != RETURNS || has_weight(forced))) {
        UInt link = effects->equal_when == 1 + taken ? LINK_EQUAL : LINK_DECISION;
        Weight share = crossed(claimed(weight, instruction->site->line), code_class, link);
        give_operands(instruction, &effects->decision, words, code_class, share, NULL, no_weight());
    }
    return weight;
}

/* The start of the object that the instruction reaches through a pointer, or 0. */
static Addr object_of(Instruction *instruction, const ULong *words)
{
    ULong field = instruction->item_count ? hint_of(instruction)->field : 0;
    return field && words[0] ? words[0] - (field - 1) : 0;
}

void flow_preview(Instruction *instruction, const ULong *words)
{
    Addr object = object_of(instruction, words);
    for (UInt i = 0; object && i < RECENT_OBJECTS; i++)
        if (context->objects[i] == object)
            return;
    if (object)
        context->objects[context->object_count++ % RECENT_OBJECTS] = object;
}

void flow_visit(Instruction *instruction, const ULong *words, Bool has_effect, ULong clock)
{
    const Site *site = instruction->site;
    Transfer transfer = instruction->effects.transfer;
    if (transfer == RETURNS)
        push_frame(context, words[instruction->effects.slot_item], context->frame->summarised);
    else if (transfer == CALLS)
        leave_callee(words[instruction->effects.slot_item]);
    Frame *frame = context->frame;
    if (site->function != frame->function)
        enter_function(site);

    UInt code_class = frame->summarised ? CODE_SUMMARISED : instruction->code_class;
    Bool taken =
        transfer == BRANCHES && context->next_pc != instruction->pc + instruction->traced->length;
    Weight forced = context->forced, weight = forced, beside = no_weight();
    context->forced = no_weight();
    context->next_pc = instruction->pc;
    Addr object = has_effect && code_class == CODE_PROJECT ? object_of(instruction, words) : 0;
    if (has_effect && code_class == CODE_PROJECT && hint_of(instruction)->local)
        frame->frame_pointer = words[0] + hint_of(instruction)->local;
    if (object)
        beside = weights_worst(max_of(object, words[0] - OBJECT_SIZE / 2), OBJECT_SIZE);
    if (has_effect)
        weight = merged(weight, visit_outputs(instruction, words, code_class, forced));
    if (transfer || has_weight(frame->carried))
        weight = merged(weight, visit_transfer(instruction, words, code_class, taken, forced));
    if (code_class == CODE_PROJECT)
        tally(instruction, taken, clock, weight, beside);
    if (has_weight(weight) && code_class != CODE_SUMMARISED)
        await_control(site, claimed(weight, site->line));
}
