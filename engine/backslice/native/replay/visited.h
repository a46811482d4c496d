/* The code that this process, and those that it is a copy of, may have run. */
#ifndef BACKSLICE_REPLAY_VISITED_H
#define BACKSLICE_REPLAY_VISITED_H

#include "core.h"
#include "protocol.h"

void visited_add(Addr start, Addr end);
Bool visited_any(AddressRange range);

#endif
