/* The checks in generated code. Each is a quick test that nothing is unusual, and a call that
   judges the point when something is. */
#ifndef BACKSLICE_DETECTORS_CHECKS_H
#define BACKSLICE_DETECTORS_CHECKS_H

#include "detectors/shadowing.h"

/* `agent` is what depends on the value. `guard` may be NULL. */
void checks_use(const IRExpr *value, UInt agent, IRExpr *guard);

/* `in_frame`: the address is the stack or frame pointer plus a constant. */
void checks_access(const MemoryAccess *access, Bool in_frame);

/* The clock of the instruction being copied, as a constant that `checks_clock` completes. */
IRExpr *checks_ticks(void);
ULong checks_clock(Long ticks);

#endif
