/* Where each thread's return addresses lie. This follows the calls as they are made, so unlike
   unwinding it is not misled by a stack that has been overwritten. */
#ifndef BACKSLICE_SCRIPT_STACKS_H
#define BACKSLICE_SCRIPT_STACKS_H

#include "instrument.h"
#include "replay/passes.h"

extern const Instrumenter stacks_instrumenter;
extern const Pass stacks_pass;

#endif
