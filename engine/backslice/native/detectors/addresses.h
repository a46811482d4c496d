/* Finds where a block takes the address of a variable, and gives that value the variable's tag.

   A local's address is the stack or frame pointer plus a constant, and a global's is a constant.
   An access with no index cannot leave its variable, so it needs no tag. Optimised code may form
   an address in one variable to reach another: Python weighs each hit for that (variable_hits.py). */
#ifndef BACKSLICE_DETECTORS_ADDRESSES_H
#define BACKSLICE_DETECTORS_ADDRESSES_H

#include "detectors/shadowing.h"

void addresses_before_instruction(void);
void addresses_before_statement(const IRStmt *statement);
void addresses_after_statement(const IRStmt *statement);

/* NULL unless the block has taken it as the address of a global. */
IRExpr *addresses_tag_of_constant(ULong value);

#endif
