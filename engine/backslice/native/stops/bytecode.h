/* Runs gdb's agent expressions (the integer part) against the program's state. */
#ifndef BACKSLICE_BYTECODE_H
#define BACKSLICE_BYTECODE_H

#include "core.h"

typedef struct {
    const UChar *code;
    SizeT size;
} Program;

/* False on unreadable memory, a division by zero, or code that it cannot run. */
Bool bytecode_run(Program program, const GuestState *state, ULong *result);

#endif
