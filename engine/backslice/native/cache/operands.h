/* Rewrites the memory operands of the program's instructions for their place in the cache. */
#ifndef BACKSLICE_CACHE_OPERANDS_H
#define BACKSLICE_CACHE_OPERANDS_H

#include "cache/decode.h"
#include "cache/exits.h"

/* The instruction itself, with the same effect as at its own address. */
void emit_copy(const Instruction *instruction, Position position);

/* Put the operand's 64-bit value, or its address within its segment, in rcx. */
void emit_operand_value(const Instruction *instruction);
void emit_operand_address(const Instruction *instruction);

#endif
