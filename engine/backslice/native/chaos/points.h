/* The points at which a thread can be held: before each instruction that accesses memory outside
   its private stack, and before the process exits. To stop it anywhere else would make no
   difference to another thread. */
#ifndef BACKSLICE_CHAOS_POINTS_H
#define BACKSLICE_CHAOS_POINTS_H

#include "instrument.h"

extern const Instrumenter points_instrumenter;

/* After changing this, discard all translations. */
extern Bool points_enabled;

#endif
