/* Finds an index past the size of a standard container.

   To ask for such an element is harmless, as in `&v[v.size()]`. So the reference that `operator[]`
   returns gets a record of its own, and only an access through it is judged. */
#ifndef BACKSLICE_DETECTORS_CONTAINERS_H
#define BACKSLICE_DETECTORS_CONTAINERS_H

#include "detectors/frames.h"
#include "detectors/heap.h"

/* At the start of the hooked function. If not, the call needs no following. */
Bool containers_may_overrun(const HookSpec *hook, const GuestState *state);
void containers_leave(const Activation *call);

/* Whether the address is that of the element, and the container still lacks it. */
Bool containers_is_missing(const HeapBlock *element, Addr address);

#endif
