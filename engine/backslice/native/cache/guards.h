/* Checks that code in the cache makes before it runs the program's instructions. */
#ifndef BACKSLICE_CACHE_GUARDS_H
#define BACKSLICE_CACHE_GUARDS_H

#include "cache/classify.h"
#include "cache/exits.h"

/* Leaves if these bytes of code are no longer what they are now. */
void emit_change_guard(Position start, UInt size);

/* Leaves if the instruction is about to touch memory near a watch. */
void emit_watch_guards(const Instruction *instruction, Position position);

/* Leaves before a return or an indirect jump that would go on with the stack pointer at the limit
   or above it. That is how a frame ends, also by `longjmp` or an exception. */
void emit_stack_limit_guard(const Instruction *instruction, Kind kind, Position position);

#endif
