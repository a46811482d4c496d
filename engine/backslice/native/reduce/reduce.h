/* What cuts, execution slices and fast-forwarding need from a replay (reduce/protocol.h). */
#ifndef BACKSLICE_REDUCE_H
#define BACKSLICE_REDUCE_H

#include "instrument.h"
#include "replay/passes.h"

/* The whole address space, as events. */
extern const Pass image_pass;

/* The bytes that instructions have written, as events. */
extern const Pass writes_pass;
extern const Instrumenter writes_instrumenter;

/* The calling context of each system call. */
extern const Pass contexts_pass;
extern const Instrumenter contexts_instrumenter;

#endif
