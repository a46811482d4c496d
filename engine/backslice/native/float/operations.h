/* Which parts of a translation read MXCSR and raise its flags. They must run exactly once, even if
   nothing uses their result, and may trap. In format 1 there are none. */
#ifndef BACKSLICE_FLOAT_OPERATIONS_H
#define BACKSLICE_FLOAT_OPERATIONS_H

#include "core.h"

typedef struct {
    UChar size; /* 0 if it is no such operation */
    Bool only_lowest; /* the others are copied from the first operand */
} FloatLanes;

FloatLanes float_lanes(IROp op);

/* One that runs a real instruction (instructions.h). */
Bool float_is_helper(const IRCallee *callee);

/* Whether the helper gives flags or modes, which come from no one instruction. */
Bool float_reports_state(const IRCallee *callee);

Bool float_may_raise(const IRStmt *statement);

#endif
