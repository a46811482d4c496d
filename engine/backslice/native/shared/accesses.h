/* The code that a recording adds around each access to a region.

   Real shared memory can change between a look at it and the program's own access. So the
   instruction works on a copy of its bytes, which is what the log is told about, and what it writes
   is then passed on to the real memory. */
#ifndef BACKSLICE_SHARED_ACCESSES_H
#define BACKSLICE_SHARED_ACCESSES_H

#include "instrument.h"

/* Adds the statement to the block, and returns True, if it needs such code. */
Bool accesses_add_statement(Builder *builder, const IRStmt *statement);

/* Leaves VEX when the guards are due, and checks that code in shared memory has not changed. */
extern const Instrumenter accesses_instrumenter;

#endif
