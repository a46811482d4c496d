/* The fields of an instruction that we translate in VEX's place, and the code for its address. */
#ifndef BACKSLICE_FLOAT_ENCODING_H
#define BACKSLICE_FLOAT_ENCODING_H

#include "core.h"

typedef enum { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A } OpcodeMap;
typedef enum { PREFIX_NONE, PREFIX_66, PREFIX_F3, PREFIX_F2 } Prefix;

typedef struct {
    const UChar *code;
    Addr pc;
    UInt length; /* so far */

    OpcodeMap map;
    Prefix prefix;
    UChar opcode;
    UChar rex;
    UChar second_source; /* of an AVX instruction */
    Int segment;         /* the offset of its base in GuestState, or 0 */
    Bool is_avx, is_wide, is_256, is_locked, has_short_operand, has_short_address;

    /* From encoding_read_operands. */
    UChar modrm, sib, immediate;
    UChar reg, rm;
    Bool in_memory;
    Int displacement;
} Encoding;

/* Reads as far as the opcode. */
void encoding_read(Encoding *encoding, const UChar *code, Addr pc);
void encoding_read_operands(Encoding *encoding, Bool has_immediate);

IRExpr *encoding_address(IRSB *out, const Encoding *encoding);

/* In GuestState, of a general register as instructions number them. */
Int encoding_register_offset(UInt number);

#endif
