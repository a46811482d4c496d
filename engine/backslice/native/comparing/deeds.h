/* The pass that lists what the program's own code does: see protocol.h. */
#ifndef BACKSLICE_COMPARING_DEEDS_H
#define BACKSLICE_COMPARING_DEEDS_H

#include "instrument.h"
#include "replay/passes.h"

extern const Instrumenter deeds_instrumenter;
extern const Pass deeds_pass;

#endif
