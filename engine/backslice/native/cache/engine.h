/* Chooses what runs the program each time the core dispatches it: the code cache, which runs its
   own instructions, or VEX, which lets instrumenters see inside them. Both give the same clock and
   the same state, so either can take over at any instruction. */
#ifndef BACKSLICE_CACHE_ENGINE_H
#define BACKSLICE_CACHE_ENGINE_H

#include "core.h"

/* Without this, or on a host that lacks what the cache needs, all code runs on VEX. */
void engine_enable_cache(void);

Bool engine_vex_decodes(Addr instruction);

#endif
