/* Counts the instances that join the slice, and keeps records of a few. */
#include "slicing/graph.h"

static ULong serials;

/* A chain reuses its last record, so an instance may have lost its own. */
static InstanceRecord *record_of(const Execution *instance)
{
    InstanceRecord *record = instance->record ? instance_record(instance->record) : NULL;
    shortcut_is_learned &= !record;
    return record && record->serial == instance->serial ? record : NULL;
}

UInt instance_ensure_record(Execution *instance)
{
    enum { MAX_HOPS = 200 };
    shortcut_is_learned = False;
    if (instance->record)
        return instance->record;
    Buffer *table = &tables[TABLE_INSTANCES];
    if (walker.rules.flags & WALK_CHAIN && table->size == MAX_HOPS * sizeof(InstanceRecord)) {
        table->size -= sizeof(InstanceRecord);
        walker.state.omitted++;
    }
    InstanceRecord *record = buffer_grow(table, sizeof *record);
    *record = (InstanceRecord){.serial = instance->serial,
                               .line = instance->line,
                               .thread = walker.context->thread,
                               .start = walker.clock,
                               .clock = walker.clock,
                               .written_clock = walker.clock};
    instance->unplaced = True;
    walker.unplaced++;
    return instance->record = table->size / sizeof *record;
}

static void stop_waiting_for_place(Execution *instance)
{
    walker.unplaced -= instance->unplaced;
    instance->unplaced = False;
    walker.stop |= walker.state.end && !walker.unplaced;
}

void instance_place(Execution *instance, Addr pc)
{
    InstanceRecord *record = record_of(instance);
    if (record) {
        record->clock = record->start = walker.clock;
        record->line = instance->line;
        record->pc = pc;
    }
    stop_waiting_for_place(instance);
}

static void count_instance(UInt line)
{
    line_record(line)->count++;
    if (UNLIKELY(shortcut_is_learned))
        shortcuts_note_instance(line);
}

static void rank_line(Execution *instance)
{
    LineRecord *line = line_record(instance->line);
    if (!instance->line || instance->nearness >> 8 <= line->nearness ||
        walker.rules.flags & (WALK_CHAIN | WALK_GRAPH))
        return;
    line->nearness = instance->nearness >> 8;
    line->instance = instance_ensure_record(instance);
    instance->sampled = True;
}

void instance_join_slowly(Demand demand)
{
    Execution *instance = walker.context->instance;
    Demand further = max_of(demand & NEARNESS, 2 * ONE_FURTHER) - ONE_FURTHER;
    instance->nearness = instance->forced ? NEARNESS : further;
    if (!instance->serial) {
        instance->serial = ++serials;
        count_instance(instance->line);
        if (graph_is_wanted()) {
            graph_join(instance);
        } else if (serials <= walker.rules.sampled_instances && !(walker.rules.flags & WALK_CHAIN)) {
            instance_ensure_record(instance);
            instance->sampled = True;
        }
    }
    rank_line(instance);
}

void instance_close(Execution *instance)
{
    InstanceRecord *record = record_of(instance);
    if (record && instance->line)
        record->start = min_of(record->start, instance->start);
    if (instance->serial && instance->line) {
        note_start(instance->start);
        if (UNLIKELY(shortcut_is_learned))
            shortcuts_note_start(&instance->start);
    }
    if (instance->unplaced)
        stop_waiting_for_place(instance);
    instance->serial = instance->record = instance->nearness = instance->sampled = 0;
}

void instance_set_line(Context *context, Execution *instance, UInt line)
{
    Bool adopts = instance->serial && !instance->line;
    if (instance->serial && !adopts)
        instance_close(instance);
    instance->line = line;
    instance->start = walker.clock;
    instance->forced = line && line == walker.rules.forced_line &&
                       context->thread == walker.rules.forced_thread &&
                       walker.clock >= walker.rules.forced_since &&
                       (!context->frame->slot || !walker.rules.forced_slot ||
                        context->frame->slot == walker.rules.forced_slot);
    line_record(line)->executed = True;
    if (adopts && line) {
        count_instance(line);
        rank_line(instance);
    }
}

void note_branch(Instruction *instruction, Demand demand, Bool taken)
{
    Buffer *table = &tables[TABLE_BRANCHES];
    Demand nearness = demand & NEARNESS;
    if (table->size >= walker.rules.kept_branches * sizeof(BranchRecord) &&
        nearness <= instruction->branch_nearness)
        return;
    shortcut_is_learned = False;
    instruction->branch_nearness = max_of(instruction->branch_nearness, nearness);
    *(BranchRecord *)buffer_grow(table, sizeof(BranchRecord)) =
        (BranchRecord){instruction->pc,         walker.clock,  walker.context->thread,
                       instruction->site->line, nearness >> 8, taken};
    walker.stop |= (walker.rules.flags & WALK_TO_BRANCH) != 0;
}

void note_input(UInt thread, Addr start, Addr end, Demand demand)
{
    Buffer *table = &tables[TABLE_INPUTS];
    if (!(walker.rules.flags & WALK_INPUTS))
        return;
    *(InputRecord *)buffer_grow(table, sizeof(InputRecord)) =
        (InputRecord){walker.clock, thread, start, end, demand & LABELS};
}
