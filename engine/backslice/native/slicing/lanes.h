/* Where each byte of a value comes from, and how VEX's operations move bytes about. */
#ifndef BACKSLICE_SLICING_LANES_H
#define BACKSLICE_SLICING_LANES_H

#include "core.h"
#include "slicing/protocol.h"

enum { REGISTER_ITEM = 0xff, MAX_ORIGINS = 24, MAX_WIDTH = 32 };

/* Bytes of a register, or of the access that is the instruction's `item`. */
typedef struct {
    UShort offset;
    UShort size;
    UChar item;
    UChar step;
    UChar condition; /* see condition_of; 0 for always */
    Bool lanewise;   /* each byte goes to its own byte of the result */
} Operand;

/* Holds when the item's word is, or is not, 0. */
static inline UChar condition_of(UInt item, Bool is_set) { return 2 + 2 * item + is_set; }

typedef struct {
    UChar count;
    Bool known; /* a constant, with this value */
    UChar value;
    UChar end; /* the ChainEnd if nothing in `from` explains it */
    Operand from[MAX_ORIGINS];
} Byte;

typedef struct {
    UInt width;
    Byte bytes[MAX_WIDTH];
} Lanes;

void byte_add(Byte *byte, Operand operand);

/* `byte` also depends on whatever these bytes do, through `step`. */
void byte_absorb(Byte *byte, const Byte *others, UInt count, UChar step);

void lanes_clear(Lanes *lanes, UInt width);
void lanes_of_constant(Lanes *lanes, const IRConst *constant);

/* `result` is clear, and has its width. VEX builds shuffles from shifts and masks, so with
   `shuffling` a byte that those leave as it was counts as a copy. */
void lanes_apply(Lanes *result, IROp op, const Lanes *args, UInt count, Bool shuffling);

#endif
