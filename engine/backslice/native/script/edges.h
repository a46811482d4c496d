/* Probes on the edges of frames: call and return instructions. */
#ifndef BACKSLICE_SCRIPT_EDGES_H
#define BACKSLICE_SCRIPT_EDGES_H

#include "stops/probes.h"

extern const Instrumenter edges_instrumenter;

/* Picks its probes from the table, which must outlive them. */
void edges_replace(const Probe *probes, UInt count);

#endif
