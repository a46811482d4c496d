/* WALK_GRAPH: a graph of single instructions, from which Python reads constant mappings and the
   structure of an input. Copies are no nodes: an edge goes straight to a value's origin. */
#ifndef BACKSLICE_SLICING_GRAPH_H
#define BACKSLICE_SLICING_GRAPH_H

#include "slicing/walker.h"

static inline Bool graph_is_wanted(void) { return UNLIKELY(walker.rules.flags & WALK_GRAPH); }

/* Around the visit of each instruction. */
void graph_before(const Instruction *instruction, const ULong *words, UInt code_class);
void graph_after(const Instruction *instruction, const ULong *words, Demand demand);

/* The instruction has joined the slice. */
void graph_join(Execution *instance);

/* If the output is a copy, moves its watchers to the source. Otherwise returns them. */
Watcher *graph_relay(const Product *output, const ULong *words, Cell cell, Watcher *watchers);

void graph_add_edge(UInt user, UInt source, UInt step);

/* These bytes came from outside the program. */
void graph_note_readers(Addr start, Addr end);

void graph_set_contracts(const Contract *contracts, SizeT size);

/* fences.c: a call whose contract is a fence is walked, but for what it loads beside its strings. */
void fence_enter(const Contract *contract);
void fence_before(const Instruction *instruction, const ULong *words);
void fence_after(void);

#endif
