/* The passes that say what happened in a stretch of the run: see protocol.h. */
#ifndef BACKSLICE_INDEX_H
#define BACKSLICE_INDEX_H

#include "index/protocol.h"
#include "instrument.h"
#include "replay/passes.h"

extern const Instrumenter counts_instrumenter, written_instrumenter, frame_calls_instrumenter;
extern const Pass counts_pass, written_pass, frame_calls_pass;

Bool counts_are_on(void);

#endif
