/* The detector pass: a replay that carries shadows, and judges the run by compiled rules.

   shadow, heap, frames     what is tracked
   shadowing, definedness,  the code that tracks it, added to each block
   provenance, checks
   hooks, allocators,       calls and events that are followed outside generated code
   contracts, kernel
   judge, evaluate, groups  rules and their hits
   races/                   the order of threads, and the accesses that it leaves unordered */
#ifndef BACKSLICE_DETECTORS_PASS_H
#define BACKSLICE_DETECTORS_PASS_H

#include "instrument.h"
#include "replay/passes.h"

extern const Pass detect_pass;
extern const Instrumenter detect_instrumenter;

extern Bool detect_is_on;

#endif
