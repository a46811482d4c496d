/* The pages of large mappings that the program has not touched yet. The log lacks their contents,
   so they cannot be read, although zeros are mapped there. */
#ifndef BACKSLICE_REPLAY_UNRECORDED_H
#define BACKSLICE_REPLAY_UNRECORDED_H

#include "core.h"
#include "format.h"

void unrecorded_set(Addr address, SizeT size, Bool unrecorded);
void unrecorded_move(const Move *move);

/* The first unrecorded part of the range. If there is none, it is empty and at the range's end. */
Span unrecorded_within(Addr address, SizeT size);

/* For a branch, which may touch any page: from now on an access to an unrecorded one faults. */
Bool unrecorded_start_faulting(void);

/* Call after the range's protection has been set on the host. Both return whether they could. */
Bool unrecorded_protect(Addr address, SizeT size);

#endif
