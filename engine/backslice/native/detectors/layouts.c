#include "detectors/layouts.h"

#include "detectors/ordered.h"
#include "detectors/variables.h"

typedef struct {
    const VariableSpec *spec;
    HeapBlock *record; /* made when its address is first taken */
} Global;

static WordFM *stretches, *globals;

/* The loader has put a pointer there, which no instruction of the program computed. */
static void tag_relocated(Addr slot)
{
    if (guest_accessible(slot, sizeof(Addr), VKI_PROT_READ) < sizeof(Addr))
        return;
    const HeapBlock *global = layouts_global_at(*(const Addr *)slot);
    if (global)
        *tag_at(slot) = global->tag;
}

void layouts_add(const UnitSetup *setup)
{
    /* Translations and records point into this copy, so it is never freed. */
    const UnitSetup *kept = VG_(memcpy)(VG_(malloc)("unit", setup->size), setup, setup->size);
    const StretchSpec *code = (const StretchSpec *)(kept + 1);
    const FunctionSpec *functions = (const FunctionSpec *)(code + kept->stretch_count);
    const VariableSpec *locals = (const VariableSpec *)(functions + kept->function_count);
    const ScopeRange *ranges = (const ScopeRange *)(locals + kept->local_count);
    const VariableSpec *statics = (const VariableSpec *)(ranges + kept->range_count);
    const Addr *slots = (const Addr *)(statics + kept->global_count);

    for (const StretchSpec *each = code; each < code + kept->stretch_count; each++) {
        Stretch *stretch = VG_(perm_malloc)(sizeof *stretch, 8);
        const FunctionSpec *function = each->function ? &functions[each->function - 1] : NULL;
        *stretch = (Stretch){each->start, each->end, function,
                             function ? locals + function->first_variable : NULL, ranges};
        ordered_add(&stretches, each->start, stretch);
    }
    for (const VariableSpec *each = statics; each < statics + kept->global_count; each++) {
        Global *global = VG_(perm_malloc)(sizeof *global, 8);
        *global = (Global){each, NULL};
        ordered_add(&globals, each->offset, global);
    }
    for (ULong i = 0; i < kept->slot_count; i++)
        tag_relocated(slots[i]);
}

void layouts_forget(Addr start, SizeT size)
{
    Addr last = start + size - 1;
    for (const Stretch *each; (each = ordered_floor(stretches, last)) && each->start >= start;)
        ordered_remove(stretches, each->start);
    for (const Global *each; (each = ordered_floor(globals, last)) && each->spec->offset >= start;) {
        if (each->record)
            variables_abandon(each->record);
        ordered_remove(globals, each->spec->offset);
    }
}

const Stretch *layouts_stretch_at(Addr pc)
{
    const Stretch *stretch = ordered_floor(stretches, pc);
    return stretch && pc < stretch->end ? stretch : NULL;
}

HeapBlock *layouts_global_at(Addr address)
{
    Global *global = ordered_floor(globals, address);
    if (!global || address - global->spec->offset >= global->spec->size)
        return NULL;
    if (!global->record)
        global->record = variables_add(RECORD_GLOBAL, global->spec->offset, global->spec);
    return global->record;
}

Bool layouts_is_in_scope(const Stretch *stretch, const VariableSpec *variable, Addr pc)
{
    const ScopeRange *ranges = stretch->ranges + variable->first_range;
    for (ULong i = 0; i < variable->range_count; i++)
        if (ranges[i].start <= pc && pc < ranges[i].end)
            return True;
    return !variable->range_count;
}
