/* The cache's executable memory, and the few instructions that we write into it ourselves.

   It lies in the tool's own image, below 2 GB, so 32 bits address it and all of the tool's data. */
#ifndef BACKSLICE_CACHE_EMIT_H
#define BACKSLICE_CACHE_EMIT_H

#include "core.h"

typedef struct {
    UChar *start;
    UChar *next;
    UChar *end;
} Area;

extern Area main_area; /* the program's instructions */
extern Area call_area; /* where calls land to correct their return address */
extern Area exit_area; /* ways out to the dispatcher */

/* The processor's numbers for the general registers. */
enum Register { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, REGISTER_COUNT = 16 };

enum { JUMP_SIZE = 5 };

/* Returns False if the host allows no memory that is both writable and executable. */
Bool areas_open(void);
void areas_empty(void);
Bool areas_have_room(SizeT size);

void emit_bytes(Area *area, const UChar *bytes, SizeT size);
#define EMIT(area, ...) emit_bytes(area, (const UChar[]){__VA_ARGS__}, sizeof((UChar[]){__VA_ARGS__}))
void emit_32(Area *area, UInt value);
void emit_64(Area *area, ULong value);

/* A ModRM operand for a variable of the tool. */
void emit_variable(Area *area, UInt reg, const void *variable);

/* These change no flag, and take one of the first eight registers. */
void emit_store(Area *area, const void *variable, enum Register source);
void emit_load(Area *area, enum Register target, const void *variable);
void emit_constant(Area *area, enum Register target, ULong value);

/* The 32-bit operand of a jump or call. Each returns where it is, for `retarget`. */
UChar *emit_offset(Area *area, const UChar *target);
UChar *emit_jump(Area *area, const UChar *target);
void retarget(UChar *offset, const UChar *target);

/* Points the 8-bit jump that ends at `jump_end` to the area's next instruction. */
void land_short_jump(Area *area, UChar *jump_end);

static inline Bool fits_32_bits(Long value) { return value == (Int)value; }

#endif
