/* Call stacks, each stored once and known by a number. Number 0 is the empty one. */
#ifndef BACKSLICE_DETECTORS_STACKS_H
#define BACKSLICE_DETECTORS_STACKS_H

#include "core.h"

enum { ALLOCATION_DEPTH = 16, HIT_DEPTH = 32, DESTRUCTOR_DEPTH = 2 };

UInt stacks_intern(const Addr *addresses, UInt count);
const Addr *stacks_addresses(UInt stack, UInt *count);

/* The call that led to the innermost function, or 0. */
Addr stacks_caller(UInt stack);

#endif
