/* Where the program's variables lie. Python reads that from the debug information, one unit at a
   time, when the unit's code is first about to run. */
#ifndef BACKSLICE_DETECTORS_LAYOUTS_H
#define BACKSLICE_DETECTORS_LAYOUTS_H

#include "detectors/heap.h"

typedef struct {
    Addr start, end;
    const FunctionSpec *function; /* NULL for code of which nothing is known */
    const VariableSpec *variables;
    const ScopeRange *ranges; /* which the variables index */
} Stretch;

void layouts_add(const UnitSetup *setup);
void layouts_forget(Addr start, SizeT size);

/* NULL if Python has yet to describe the code. */
const Stretch *layouts_stretch_at(Addr pc);

/* The record of the global variable that holds the address, or NULL. */
HeapBlock *layouts_global_at(Addr address);

static inline Bool layouts_has_variable_length(const VariableSpec *variable)
{
    return variable->last_indexes[0] != 0;
}

Bool layouts_is_in_scope(const Stretch *stretch, const VariableSpec *variable, Addr pc);

#endif
