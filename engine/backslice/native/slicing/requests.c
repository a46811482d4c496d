/* The walker's requests. */
#include "slicing/graph.h"

static Bool quiet;

static void set_rules(const WalkRules *rules)
{
    walker.rules = *rules;
    const UChar *labels = (const UChar *)(rules + 1);
    VG_(memcpy)(walker.labels, labels, sizeof walker.labels);
    const Span *constants = (const Span *)(labels + sizeof walker.labels);
    live_init(constants, rules->constant_count);
    program_init((const Pruned *)(constants + rules->constant_count), rules->pruned_count);
    buffer_grow(&tables[TABLE_LINES], sizeof(LineRecord));
}

static void add_sites(const Site *sites, UInt count)
{
    if (!count)
        program_forget_sites();
    program_add_sites(sites, count);
    Buffer *lines = &tables[TABLE_LINES];
    for (const Site *site = sites; site < sites + count; site++)
        if (lines->size <= site->line * sizeof(LineRecord))
            buffer_grow(lines, (site->line + 1) * sizeof(LineRecord) - lines->size);
}

/* The criterion has the first record, so that it has edges like any instance. */
static void sow(const Seed *seed)
{
    enum { CRITERION = 1, WATCHED_BYTES = 256 };
    Context *context = walker.context = context_of(seed->thread);
    Bool has_edges = !(walker.rules.flags & WALK_CHAIN);
    if (has_edges && !tables[TABLE_INSTANCES].size)
        buffer_grow(&tables[TABLE_INSTANCES], sizeof(InstanceRecord));
    Demand demand = seed->labels ? NEARNESS | WATCHED | seed->labels : 0;
    UseRecord use = {0, walker.clock, seed->thread, 0, seed->space, seed->start, seed->size};
    if (seed->space == IN_TARGET) {
        context->target_blame = demand;
    } else if (seed->space == IN_CONTROL) {
        context->next_pc = seed->start;
        const Site *site = program_site(seed->start);
        if (!demand)
            return;
        frames_enter_place(site);
        context->instance->record = CRITERION;
        wait_for_branch(site, demand, seed->start, True);
        context->instance->record = 0;
    } else {
        Bool in_register = seed->space == IN_REGISTER;
        for (ULong done = 0; done < seed->size; done += CELL) {
            Operand part = {in_register ? seed->start + done : 0, min_of(CELL, seed->size - done),
                            in_register ? REGISTER_ITEM : 0, 0, 0, False};
            ULong address = seed->start + done;
            operand_want(&part, &address, cell_of(demand, part.size));
            if (has_edges && done < WATCHED_BYTES)
                watchers_add(operand_key(&part, &address), part.size, CRITERION, seed->step, &use);
        }
    }
}

static void check_quiet(Context *context)
{
    quiet &= !context->waiting.size && !context->blame && !context->target_blame;
    for (const Frame *frame = (Frame *)context->frames.data; quiet && frame <= context->frame;
         frame++)
        quiet &= !frame->carried && !frame->allocation && !frame->instance.serial;
    for (UInt place = 0; quiet && place < PLACE_COUNT; place++)
        quiet &= !context->registers[place];
}

static Bool has_nothing_to_find(void)
{
    quiet = !(walker.rules.flags & WALK_CHAIN) &&
            !(walker.rules.forced_line && walker.clock > walker.rules.forced_since);
    contexts_visit(check_quiet);
    return quiet && memory_is_dead();
}

static void walk(void)
{
    UInt status = walk_some();
    if ((status == WALK_MORE || status == WALK_INTERVAL_DONE) && has_nothing_to_find())
        status = WALK_DONE;
    walker.state.status = status;
    walker.state.clock = walker.clock;
    walker.state.thread = walker.context->thread;
    control_reply(&walker.state, sizeof walker.state);
}

static void note_initial(Addr start, Addr end, Demand demand)
{
    if (demand & WATCHED && graph_is_wanted())
        graph_note_readers(start, end);
    note_input(0, start, end, demand);
}

static void finish(Bool at_start)
{
    contexts_visit(context_close);
    if (at_start)
        memory_take_range(0, 1ULL << 62, note_initial);
}

/* Python gathers the growing ones as the walk goes. */
static void send_table(enum Table table)
{
    control_reply(tables[table].data, tables[table].size);
    if (table == TABLE_INPUTS || table == TABLE_LATE_STARTS)
        tables[table].size = 0;
}

static void send_resting_place(void)
{
    Buffer ranges = {0};
    if (chain_rests_in_memory())
        memory_list_live(&ranges);
    control_reply(ranges.data, ranges.size);
    VG_(free)(ranges.data);
}

static Bool answer(const Header *header, const void *payload, Int fd UNUSED)
{
    const ULong *word = payload;
    switch (header->kind) {
    case REQUEST_WALK:
        walk();
        return True;
    case REQUEST_WALK_TABLE:
        send_table(*word);
        return True;
    case REQUEST_WALK_RESTING:
        send_resting_place();
        return True;
    case REQUEST_WALK_LEAP:
        contexts_forget();
        break;
    case REQUEST_WALK_RULES:
        set_rules(payload);
        walker.clock = walker.rules.clock;
        break;
    case REQUEST_WALK_SEED:
        for (UInt i = 0; i < header->size / sizeof(Seed); i++)
            sow((const Seed *)payload + i);
        break;
    case REQUEST_WALK_LOAD:
        walk_begin_interval(payload);
        break;
    case REQUEST_WALK_SITES:
        add_sites(payload, header->size / sizeof(Site));
        break;
    case REQUEST_WALK_CONTRACTS:
        graph_set_contracts(payload, header->size);
        break;
    case REQUEST_WALK_BASE:
        chain_choose_base(*word);
        break;
    case REQUEST_WALK_FINISH:
        finish(*word);
        break;
    default:
        return False;
    }
    control_reply(NULL, 0);
    return True;
}

const Pass walk_pass = {.answer = answer};
