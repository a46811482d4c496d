#include "detectors/variables.h"

#include "detectors/containers.h"
#include "detectors/stacks.h"

/* A tag that is further from its variable has more likely been carried there by an offset. */
enum { NEARBY = 1 << 16, LARGEST_TEMPORARY = 4096 };

static void set_ending(HeapBlock *record, UInt ending)
{
    record->ending = ending;
    Bounds bounds = record->size ? (Bounds){record->start, record->size} : (Bounds){0, SHADOW_SPAN};
    if (ending || record->kind == RECORD_ELEMENT || tracking(TRACK_EVERY_OTHER_ACCESS))
        bounds.size = 0;
    *heap_bounds(record) = bounds;
}

HeapBlock *variables_add(UInt kind, Addr start, const VariableSpec *spec)
{
    HeapBlock *record = heap_new_record();
    if (!record)
        return NULL;
    record->kind = kind;
    record->start = start;
    record->spec = spec;
    record->size = spec ? spec->size : 0;
    record->listed = kind != RECORD_ELEMENT;
    set_ending(record, ENDING_NONE);
    return record;
}

void variables_abandon(HeapBlock *record)
{
    record->listed = False;
    set_ending(record, ENDING_NONE);
}

static Bool has_scope(const HeapBlock *record) { return record->spec && record->spec->range_count; }

/* Takes it off the frame's list. */
static HeapBlock *take_out(CallFrame *frame, Addr start, const VariableSpec *spec)
{
    for (HeapBlock **link = &frame->variables; *link; link = &(*link)->next) {
        HeapBlock *record = *link;
        if (record->start == start && record->spec == spec) {
            *link = record->next;
            return record;
        }
    }
    return NULL;
}

/* Compilers may put the code that cleans up a scope outside it. */
static void reopen_scopes(CallFrame *frame)
{
    enum { NO_SUCH_REGION = 1 };
    for (HeapBlock *record = frame->variables; record; record = record->next)
        set_ending(record, ENDING_NONE);
    frame->region = NO_SUCH_REGION;
}

static ULong put_in(CallFrame *frame, HeapBlock *record, const LocalSite *site)
{
    record->next = frame->variables;
    frame->variables = record;
    record->owner = frame->slot;
    record->taken_at = site->pc;
    record->is_indexed = site->is_indexed;
    if (has_scope(record) && !frame->region)
        frame->region = site->region;
    return record->tag;
}

void variables_take(LocalSite *site)
{
    CallFrame *frame = track->calls.top;
    site->epoch = frames_epoch;
    site->tag = 0;
    if (frame->function != site->stretch->function)
        return;
    if (site->is_cleanup)
        reopen_scopes(frame);
    Addr start = frame->slot + sizeof(Addr) + site->offset;
    HeapBlock *record = take_out(frame, start, site->spec);
    if (record || (record = variables_add(RECORD_LOCAL, start, site->spec)))
        site->tag = put_in(frame, record, site);
}

/* A loop makes the array anew in each round, so one record serves all its places and sizes. */
ULong variables_take_array(const LocalSite *site, Addr start)
{
    CallFrame *frame = track->calls.top;
    const VariableSpec *spec = site->spec;
    if (frame->function != site->stretch->function)
        return 0;
    HeapBlock *record = frame->variables;
    while (record && record->spec != spec)
        record = record->next;
    record = record ? take_out(frame, record->start, spec) : variables_add(RECORD_LOCAL, start, spec);
    if (!record)
        return 0;
    record->start = start;
    record->size = spec->size;
    for (UInt i = 0; i < sizeof spec->last_indexes / sizeof(ULong) && spec->last_indexes[i]; i++)
        record->size *= *(const ULong *)(frame->slot + sizeof(Addr) + spec->last_indexes[i]) + 1;
    set_ending(record, ENDING_NONE);
    return put_in(frame, record, site);
}

void variables_enter_region(const Stretch *stretch, Addr region)
{
    CallFrame *frame = track->calls.top;
    if (frame->function != stretch->function)
        return;
    frame->region = region;
    for (HeapBlock *record = frame->variables; record; record = record->next)
        if (has_scope(record)) {
            Bool is_open = layouts_is_in_scope(stretch, record->spec, region);
            set_ending(record, is_open ? ENDING_NONE : ENDING_SCOPE);
        }
}

void variables_end_frame(CallFrame *frame, Bool returned)
{
    for (HeapBlock *record = frame->variables; record; record = record->next) {
        record->listed = False;
        set_ending(record, returned ? ENDING_RETURN : ENDING_NONE);
    }
    frame->variables = NULL;
}

HeapBlock *variables_destroyed_by(Addr object, ULong tag)
{
    HeapBlock *record = heap_record_tagged(tag);
    if (!record || record->kind != RECORD_LOCAL || !record->listed || record->start != object ||
        !calls_are_open(&track->calls))
        return NULL;
    const CallFrame *caller = track->calls.top - 1;
    return caller->slot == record->owner && caller->function &&
                   caller->function->flags & FUNCTION_UNOPTIMIZED
               ? record
               : NULL;
}

void variables_destroy(const Activation *destructor)
{
    HeapBlock *record = variables_destroyed_by(destructor->values[0], destructor->tags[0]);
    if (!record || take_out(track->calls.top - 1, record->start, record->spec) != record)
        return;
    record->listed = False;
    record->died = (Occasion){destructor->clock, track->thread, 0,
                              frames_stack(track, destructor->hook.address, DESTRUCTOR_DEPTH)};
    set_ending(record, ENDING_DESTRUCTOR);
}

HeapBlock *variables_meant(const Point *point, ULong tag)
{
    HeapBlock *record = heap_record_tagged(tag);
    if (!record || record->kind == RECORD_HEAP)
        return NULL;
    SizeT offset = point->pointer - record->start;
    if (record->kind == RECORD_ELEMENT)
        return containers_is_missing(record, point->pointer) ? record : NULL;
    if (offset < (record->size ? record->size : LARGEST_TEMPORARY))
        return record;
    Bool is_near = offset + NEARBY < record->size + 2 * NEARBY;
    return record->size && !record->ending && !record->has_relative_links && (is_near || point->fault)
               ? record
               : NULL;
}

Bool variables_overrun(const Point *point)
{
    const HeapBlock *record = point->variable;
    if (!record || record->ending || record->kind == RECORD_ELEMENT)
        return record && !record->ending;
    SizeT offset = point->pointer - record->start;
    if (!record->size || !point->width ||
        (point->width <= record->size && offset <= record->size - point->width))
        return False;
    /* Compilers load a whole aligned word to get at a part of it. */
    Bool is_load = point->kind == POINT_DEREF_R && point->agent == BY_INSTRUCTION;
    return !(is_load && offset < record->size && point->pointer % point->width == 0 &&
             (point->width >= 8 || record->size % 4 == 3));
}
