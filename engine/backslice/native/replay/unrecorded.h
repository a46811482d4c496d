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

#endif
