/* Threads, their frames, and control dependence within a frame.

   An instruction depends on the latest branch of its frame that it does not post-dominate, and
   failing that on the call. Those that still wait post-dominate each other, so they form a stack
   that is no deeper than the function's post-dominator tree. */
#include "slicing/walker.h"

static Buffer contexts; /* by thread */
static const Site nowhere;

static Frame *frames_of(const Context *context) { return (Frame *)context->frames.data; }
static UInt depth_of(const Context *context) { return context->frame - frames_of(context); }
static Waiting *waiting_of(const Context *context) { return (Waiting *)context->waiting.data; }
static UInt waiting_count(const Context *context)
{
    return context->waiting.size / sizeof(Waiting);
}

Addr carried_key(const Context *context)
{
    return register_key(context->number, PLACE_COUNT + 2 * CELL * depth_of(context));
}

static Addr waiting_key(const Context *context, UInt index)
{
    return register_key(context->number, PLACE_COUNT + 2 * CELL * index + CELL);
}

void frames_select_top(Context *context)
{
    context->frame = (Frame *)(context->frames.data + context->frames.size) - 1;
    context->instance = &frames_of(context)[context->frame->owner].instance;
}

static void push_frame(Context *context, Addr slot, UInt owner, Bool summarised)
{
    Buffer *frames = &context->frames;
    if (frames->size + sizeof(Frame) > frames->capacity)
        buffer_grow(frames, sizeof(Frame));
    else
        frames->size += sizeof(Frame);
    Frame *frame = (Frame *)(frames->data + frames->size) - 1;
    *frame = (Frame){.site = &nowhere, .slot = slot, .owner = owner,
                     .first_waiting = waiting_count(context), .summarised = summarised};
    frames_select_top(context);
}

Context *context_new(UInt thread)
{
    static UInt numbers;
    Context *context = VG_(calloc)("context", 1, sizeof *context);
    context->thread = thread;
    context->number = ++numbers;
    push_frame(context, 0, 0, False);
    return context;
}

static Context **context_slot(UInt thread)
{
    return buffer_item(&contexts, thread, sizeof(Context *));
}

Context *context_of(UInt thread)
{
    Context **slot = context_slot(thread);
    if (!*slot)
        *slot = context_new(thread);
    return *slot;
}

void context_replace(UInt thread, Context *context)
{
    *context_slot(thread) = context;
    if (walker.context && walker.context->thread == thread)
        walker.context = context_of(thread);
}

void context_close(Context *context)
{
    for (Frame *frame = frames_of(context); frame <= context->frame; frame++)
        instance_close(&frame->instance);
}

void context_discard(Context *context)
{
    context_close(context);
    VG_(free)(context->frames.data);
    VG_(free)(context->waiting.data);
    VG_(free)(context);
}

void contexts_forget(void)
{
    walker.context = NULL;
    for (UInt thread = 0; thread < contexts.size / sizeof(Context *); thread++) {
        for (Context *each; (each = *context_slot(thread));) {
            *context_slot(thread) = each->interrupted;
            context_discard(each);
        }
    }
}

void contexts_visit(void (*each_context)(Context *context))
{
    for (UInt thread = 0; thread < contexts.size / sizeof(Context *); thread++)
        for (Context *each = *context_slot(thread); each; each = each->interrupted)
            each_context(each);
}

static Demand take_not_over(Context *context, UInt block, Watcher **watchers)
{
    Demand demand = 0;
    for (UInt count = waiting_count(context); count > context->frame->first_waiting; count--) {
        const Waiting *top = waiting_of(context) + count - 1;
        if (post_dominates(top, block))
            break;
        demand = demand_merge(demand, top->demand);
        if (top->demand & WATCHED)
            *watchers = watchers_take(waiting_key(context, count - 1), CELL, *watchers);
        context->waiting.size -= sizeof *top;
    }
    return demand;
}

Demand take_decided(UInt join, Watcher **watchers)
{
    return take_not_over(walker.context, join, watchers);
}

Demand take_all_waiting(Context *context, Watcher **watchers)
{
    Demand carried = context->frame->carried;
    context->frame->carried = 0;
    if (carried & WATCHED)
        *watchers = watchers_take(carried_key(context), CELL, *watchers);
    return demand_merge(carried, take_not_over(context, ~0U, watchers));
}

static void carry(Context *context, Demand demand, Watcher *watchers)
{
    context->frame->carried = demand_merge(context->frame->carried, demand);
    watchers_move(watchers, carried_key(context));
}

void wait_for_branch(const Site *site, Demand demand, Addr pc, Bool watch)
{
    Context *context = walker.context;
    /* With an exact flow graph nothing is taken here. Otherwise it waits along with us. */
    Watcher *watchers = NULL;
    demand = demand_merge(demand, take_not_over(context, site->enter, &watchers));
    UInt count = waiting_count(context);
    if (count == context->frame->first_waiting ||
        waiting_of(context)[count - 1].enter != site->enter) {
        if (context->waiting.size == context->waiting.capacity)
            buffer_grow(&context->waiting, sizeof(Waiting));
        else
            context->waiting.size += sizeof(Waiting);
        waiting_of(context)[count++] = (Waiting){site->enter, site->leave, 0};
    }
    Waiting *top = waiting_of(context) + count - 1;
    top->demand = demand_merge(top->demand, demand | (watch ? WATCHED : 0));
    if (watchers)
        watchers_move(watchers, waiting_key(context, count - 1));
    if (watch)
        watchers_add(waiting_key(context, count - 1), CELL, context->instance->record, STEP_CONTROL,
                     &(UseRecord){pc, walker.clock, context->thread, site->line, IN_CONTROL, 0, 0});
}

/* The arguments of an allocator choose its result, as far as a slice is concerned. */
static void leave_allocator(Context *context)
{
    Frame *frame = context->frame;
    Demand demand = follow(CODE_PROJECT, STEP_ADDRESS, frame->allocation);
    if (frame->site->allocator_arguments >= 1)
        lanes_want(context->registers + PLACE_RDI, cell_of(demand, CELL));
    if (frame->site->allocator_arguments >= 2)
        lanes_want(context->registers + PLACE_RSI, cell_of(demand, CELL));
    frame->allocation = 0;
}

/* Fresh memory owes nothing to the allocator's history, so its address starts here. */
static void enter_allocator(Context *context, UInt place)
{
    Demand demand = cell_demand(lanes_take(context->registers + place, CELL));
    if (!demand)
        return;
    context->blame = demand_merge(context->blame, demand);
    context->blame_watchers =
        watchers_take(register_key(context->number, place), CELL, context->blame_watchers);
    context->frame->allocation = instance_join(demand);
    if (walker.rules.flags & WALK_CHAIN)
        chain_end(END_ALLOCATED,
                  &(Operand){.offset = PLACE_RAX, .size = CELL, .item = REGISTER_ITEM}, 0);
}

static void enter_function(Context *context, const Site *site)
{
    Frame *frame = context->frame;
    Watcher *watchers = NULL;
    Demand waited = take_not_over(context, ~0U, &watchers);
    if (waited)
        carry(context, waited, watchers);
    if (frame->allocation && !site->allocator_arguments)
        leave_allocator(context);

    Execution *own = &frame->instance;
    if (site->code_class == CODE_PROJECT) {
        if (frame->owner != depth_of(context))
            context->blame = demand_merge(context->blame, frame->library);
        frame->library = 0;
        frame->owner = depth_of(context);
        frame->summarised = False;
        context->instance = own;
    } else if (context->instance == own && own->line) {
        instance_set_line(context, own, 0);
    }
    if (site->allocator_arguments && !frame->summarised) {
        enter_allocator(context, PLACE_RAX);
        if (frame->site != &nowhere) /* it ended by jumping to memset or memcpy */
            enter_allocator(context, PLACE_RDI);
    }
    frame->summarised |= site->flags & SITE_SUMMARISES;
    if (site->code_class == CODE_PROJECT || site->code_class == CODE_CONVERTER)
        frame->converting = site->code_class == CODE_CONVERTER;
}

void frames_enter_place(const Site *site)
{
    Context *context = walker.context;
    Frame *frame = context->frame;
    if (site->function != frame->site->function)
        enter_function(context, site);
    if (site->line && site->line != frame->instance.line)
        instance_set_line(context, &frame->instance, site->line);
    frame->site = site;
    frame->place = place_of_site(site);
}

/* `which` has a bit for each callee-saved register. Returns those that were marked before. */
static UInt mark_callee_saved(Context *context, UInt which)
{
    static const UChar words[] = {REG_RBX, PLACE_RBP / 8, 12, 13, 14, 15};
    UInt before = 0;
    for (UInt i = 0; i < sizeof words; i++) {
        Cell *cell = (Cell *)(context->registers + 8 * words[i]);
        before |= !!(context->registers[8 * words[i]] & SAVED) << i;
        Cell lanes = _mm_andnot_si128(_mm_set1_epi16(SAVED), _mm_loadu_si128(cell));
        Cell saved = _mm_set1_epi16(which >> i & 1 ? SAVED : 0);
        _mm_storeu_si128(cell, _mm_or_si128(lanes, _mm_andnot_si128(cell_dead_lanes(lanes), saved)));
    }
    return before;
}

void frames_enter_callee(const Instruction *ret, Addr slot)
{
    Context *context = walker.context;
    Bool is_project = ret->code_class == CODE_PROJECT;
    /* Library code is part of the line of the call, which may not be that of the next instruction.
     */
    const Site *call =
        is_project || (context->frame->site != &nowhere && !context->frame->site->line)
            ? NULL
            : program_site(context->next_pc - 1);
    if (call && call->line)
        frames_enter_place(call);
    Bool converting = context->frame->converting;
    push_frame(context, slot, is_project ? depth_of(context) + 1 : context->frame->owner,
               context->frame->summarised);
    context->frame->converting = converting;
    context->frame->saved_by_caller = mark_callee_saved(context, ~0U);
}

void frames_leave_callee(Addr slot)
{
    Context *context = walker.context;
    Frame *frame = context->frame;
    if (frame->allocation)
        leave_allocator(context);
    Watcher *watchers = NULL;
    Demand waited = take_all_waiting(context, &watchers);
    Demand library = frame->library;
    /* A frame that never returned, as after `longjmp` or at the criterion, stands for its caller.
     */
    Bool returned = frame->slot && frame->slot <= slot;
    /* The caller may have restored a register before this call, as when the loader binds a tail
       call. */
    mark_callee_saved(context, returned ? frame->saved_by_caller : 0);
    if (frame->instance.line)
        instance_set_line(context, &frame->instance, 0);
    if (returned) {
        if (frame->instance.serial)
            instance_close(&frame->instance);
        context->frames.size -= sizeof *frame;
        frames_select_top(context);
    } else {
        frame->site = &nowhere;
        frame->place = 0;
        frame->summarised = frame->converting = False;
    }
    if (waited)
        carry(context, waited, watchers);
    /* The call is where library code shows in the slice. */
    context->blame = demand_merge(context->blame, library);
}
