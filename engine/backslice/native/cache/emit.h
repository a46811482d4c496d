/* The cache's executable memory, and the few instructions that we write into it ourselves.

   It lies in the tool's own image, below 2 GB, so 32 bits address it and all of the tool's data. */
#ifndef BACKSLICE_CACHE_EMIT_H
#define BACKSLICE_CACHE_EMIT_H

#include "core.h"

typedef struct {
    UChar *start;
    UChar *next;
    UChar *end;
} Zone;

extern Zone main_zone; /* the program's instructions */
extern Zone call_zone; /* where calls land to correct their return address */
extern Zone exit_zone; /* ways out to the dispatcher */

/* The processor's numbers for the general registers. */
enum Register { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, REGISTER_COUNT = 16 };

enum { JUMP_SIZE = 5 };

void zones_open(void);
void zones_empty(void);
Bool zones_have_room(SizeT size);

void emit_bytes(Zone *zone, const UChar *bytes, SizeT size);
#define EMIT(zone, ...) emit_bytes(zone, (const UChar[]){__VA_ARGS__}, sizeof((UChar[]){__VA_ARGS__}))
void emit_32(Zone *zone, UInt value);
void emit_64(Zone *zone, ULong value);

/* A ModRM operand for a variable of the tool. */
void emit_variable(Zone *zone, UInt reg, const void *variable);

/* These change no flag, and take one of the first eight registers. */
void emit_store(Zone *zone, const void *variable, enum Register source);
void emit_load(Zone *zone, enum Register target, const void *variable);
void emit_constant(Zone *zone, enum Register target, ULong value);

/* The 32-bit operand of a jump or call. Each returns where it is, for `retarget`. */
UChar *emit_offset(Zone *zone, const UChar *target);
UChar *emit_jump(Zone *zone, const UChar *target);
void retarget(UChar *offset, const UChar *target);

/* Points the 8-bit jump that ends at `jump_end` to the zone's next instruction. */
void land_short_jump(Zone *zone, UChar *jump_end);

static inline Bool fits_32_bits(Long value) { return value == (Int)value; }

#endif
