/* What one instruction writes, and what each written byte depends on.

   VEX forwards registers between the instructions of a block, so this comes from a translation of
   the instruction alone. The stack pointer, and the processor's modes, are not followed. */
#ifndef BACKSLICE_SLICING_EFFECTS_H
#define BACKSLICE_SLICING_EFFECTS_H

#include "slicing/lanes.h"
#include "slicing/trace.h"

/* Places in a thread's registers. The flags are two bytes, since `inc` leaves the carry alone. */
enum {
    PLACE_RAX = 8 * REG_RAX,
    PLACE_RDX = 8 * REG_RDX,
    PLACE_RSI = 8 * 4,
    PLACE_RDI = 8 * 5,
    PLACE_RBP = 8 * 6,
    PLACE_R8 = 8 * 8,
    PLACE_CARRY = 8 * REG_EFLAGS,
    PLACE_FLAGS = PLACE_CARRY + 1,
    PLACE_X87 = 8 * REG_X87,
    PLACE_YMM = 8 * REG_YMM,
    PLACE_COUNT = PLACE_YMM + 16 * 32 + 16, /* VEX has a spare XMM register */
};

enum { CELL = 8, MAX_OUTPUTS = 160 }; /* no operand is wider than a cell */

typedef enum {
    ROLE_PLAIN,
    ROLE_SPILL,  /* copies a callee-saved register to or from memory */
    ROLE_SILENT, /* bookkeeping: the frame pointer, or a turn of the x87 stack */
} Role;

typedef struct {
    Operand to;
    UChar role;
    UChar end; /* the ChainEnd when it has no operand */
    UShort operand_count;
    Operand *operands;
} Product;

typedef enum { GOES_ON, BRANCHES, JUMPS, CALLS, RETURNS, CALLS_SYSTEM } Transfer;

typedef struct {
    UChar output_count;
    UChar transfer;
    UChar slot_item; /* the access to a call's or return's address */
    Bool repeats;
    UChar equal_when; /* 1 + whether the branch is taken when it finds equality; else 0 */
    Product *outputs;
    Product decision; /* what the branch, or the target, depends on */
} Effects;

/* The outputs last until the next call. Their operands are the caller's to free. */
void effects_decode(Effects *effects, Addr pc, const TracedInstruction *traced);

static inline Bool is_callee_saved(UInt place)
{
    return place == 8 * REG_RBX || place == PLACE_RBP || (place >= 8 * 12 && place < 8 * 16);
}

/* For effects.c: adds the outputs that write these bytes. */
typedef struct {
    Product outputs[MAX_OUTPUTS];
    UInt count;
} OutputList;

void outputs_add(OutputList *list, Operand to, const Byte *bytes);
Product output_of(Operand to, const Byte *first, const Byte *second);

#endif
