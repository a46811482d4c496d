/* Follows calls to allocators, which run unchanged, and keeps the heap's records by them. */
#ifndef BACKSLICE_DETECTORS_ALLOCATORS_H
#define BACKSLICE_DETECTORS_ALLOCATORS_H

#include "detectors/frames.h"

void allocators_enter(Activation *call, const GuestState *state);
void allocators_leave(const Activation *call);

#endif
