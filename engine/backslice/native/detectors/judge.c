#include "detectors/judge.h"

#include "detectors/evaluate.h"
#include "detectors/groups.h"
#include "detectors/variables.h"

static ClauseSpec *clauses;
static UInt wanted_points;

void judge_init(const DetectSetup *setup)
{
    clauses = VG_(malloc)("clauses", (setup->clause_count + 1) * sizeof *clauses);
    VG_(memcpy)(clauses, setup + 1, setup->clause_count * sizeof *clauses);
    for (ULong i = 0; i < setup->clause_count; i++)
        wanted_points |= clauses[i].points;
    evaluate_init((const Node *)((const ClauseSpec *)(setup + 1) + setup->clause_count));
}

Bool judge_wants(UInt points) { return (wanted_points & points) != 0; }

static void report(const ClauseSpec *clause, Scene *scene)
{
    const Point *point = scene->point;
    const HeapBlock *block = &heap_blocks[evaluate(clause->block, scene)];
    const HeapBlock *variable = point->variable ? point->variable : heap_blocks;
    const Occasion *died =
        block->tag ? &block->died : point->unmapped ? point->unmapped : &variable->died;
    Bool is_element = variable->kind == RECORD_ELEMENT;
    DetectHit hit = {
        .clause = clause - clauses,
        .clock = point->clock,
        .thread = point->thread->thread,
        .point = point->kind,
        .agent = point->agent,
        .detail = point->detail,
        .pointer = point->pointer,
        .width = point->width,
        .source_kind = point->source_kind,
        .source = point->source,
        .source_clock = point->source_clock,
        .called_at = point->call ? point->call->clock : 0,
        .block_start = block->start,
        .block_size = block->size,
        .born = block->born.clock,
        .born_thread = block->born.thread,
        .born_stack = block->born.stack,
        .size_argument = block->born.argument,
        .died = died->clock,
        .died_thread = died->thread,
        .died_stack = died->stack,
        .pointer_argument = died->argument,
        .fault = point->fault,
        .variable_kind = variable->kind,
        .variable_name = variable->spec && !is_element ? variable->spec->name : 0,
        .variable_start = variable->start,
        .ending = variable->ending,
        .taken_at = is_element ? 0 : variable->taken_at,
        .is_indexed = variable->is_indexed,
    };
    for (UInt i = 0; i < sizeof hit.values / sizeof *hit.values; i++)
        hit.values[i] = evaluate(clause->values[i], scene);
    static const Race no_race;
    groups_add(&hit, point->kind == POINT_RACE ? point->race : &no_race, point->thread, point->pc,
               clause->each ? block->born.stack : 0);
}

void judge(const Point *point)
{
    Scene scene = {.point = point};
    for (const ClauseSpec *clause = clauses; clause < clauses + detect_setup.clause_count; clause++) {
        if (!(clause->points & point->kind) ||
            (point->kind & (POINT_CALL | POINT_RET) && clause->function != point->call->hook.detail) ||
            !evaluate(clause->condition, &scene))
            continue;
        if (!clause->each)
            report(clause, &scene);
        for (ULong after = 0; clause->each && (after = evaluate_next(clause->each, &scene, after));)
            report(clause, &scene);
    }
}

Bool judge_range(Point *point, ULong tag)
{
    const HeapBlock *block = point->block = heap_block_of(point->pointer, tag);
    Bool fits = block ? heap_is_live(block) && point->width <= block->size &&
                            point->pointer - block->start <= block->size - point->width
                      : point->pointer >= NULL_PAGES;
    point->variable = block ? NULL : variables_meant(point, tag);
    if (point->variable && (point->variable->ending || variables_overrun(point)))
        fits = False;
    if (!fits || tracking(block ? TRACK_EVERY_BLOCK_ACCESS : TRACK_EVERY_OTHER_ACCESS) ||
        (point->kind == POINT_DEREF_W && tracking(TRACK_RETURN_SLOTS) &&
         frames_hit_return_slot(point->thread, point->pointer, point->width)))
        judge(point);
    /* What a bad read finds is no second error. */
    if (!fits && point->kind == POINT_DEREF_R && point->agent == BY_INSTRUCTION &&
        judge_wants(POINT_DEREF_R))
        shadow_set_defined(point->pointer, point->width);
    return fits;
}

void judge_contents(Point *point, Addr address, SizeT size)
{
    SizeT defined = shadow_defined_prefix(address, size);
    if (defined == size)
        return;
    point->kind = POINT_USE;
    point->block = point->variable = NULL;
    point->source_kind = SOURCE_MEMORY;
    point->source = address + defined;
    judge(point);
}

Point point_in_function(UInt kind, const Activation *call, UInt argument)
{
    Point point;
    point.kind = kind;
    point.agent = BY_FUNCTION;
    point.detail = call->hook.name;
    point.thread = track;
    point.pc = call->hook.address;
    point.clock = point.source_clock = call->clock;
    point.pointer = call->values[argument];
    point.block = point.variable = NULL;
    point.width = point.fault = 0;
    point.unmapped = NULL;
    point.call = call;
    point.source_kind = SOURCE_REGISTER;
    point.source = argument_register(argument);
    return point;
}

Bool judge_argument(const Activation *call, const GuestState *state, UInt argument, ULong bits)
{
    const GuestState *shadow = state + 1;
    const ULong undefined[] = {shadow->guest_RDI, shadow->guest_RSI, shadow->guest_RDX,
                               shadow->guest_RCX, shadow->guest_R8,  shadow->guest_R9};
    if (!(undefined[argument] & bits))
        return True;
    Point point = point_in_function(POINT_USE, call, argument);
    if (frames_are_judged(track))
        judge(&point);
    return False;
}

void judge_function(UInt kind, const Activation *call, Addr pc, ULong clock)
{
    Point point = point_in_function(kind, call, 0);
    point.pc = pc;
    point.clock = clock;
    judge(&point);
    evaluate_remember(kind, call, clock);
}
