/* The functions whose calls the pass follows, and what it knows of the code around them. */
#ifndef BACKSLICE_DETECTORS_HOOKS_H
#define BACKSLICE_DETECTORS_HOOKS_H

#include "detectors/frames.h"

void hooks_replace(const CodeSetup *setup);
void hooks_forget(Addr start, SizeT size);

Bool hooks_exist_at(Addr address);

/* Whether the address lies in a range of that CodeKind. */
Bool code_is(Addr address, UInt kind);

/* Generated code calls these: before a hooked function's first instruction, and after any `ret`. */
void hooks_enter(const GuestState *state, Addr pc, ULong clock);
void hooks_return(const GuestState *state, Addr pc, Addr slot, ULong clock);

#endif
