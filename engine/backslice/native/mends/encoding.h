/* The fields of an instruction that we translate in VEX's place, and the code for its operands. */
#ifndef BACKSLICE_MENDS_ENCODING_H
#define BACKSLICE_MENDS_ENCODING_H

#include "cache/decode.h"
#include "core.h"

/* The prefix that selects among instructions with one opcode, as AVX numbers it. */
typedef enum { SELECT_NONE, SELECT_66, SELECT_F3, SELECT_F2 } Selector;

typedef struct {
    Instruction raw;
    Addr pc, next;
    UInt map;
    Selector selector;
    UChar opcode, modrm, immediate;
    UChar reg, rm, second_source; /* registers, from 0 to 15 */
    Bool is_avx, is_wide, is_256, in_memory;
} Encoding;

/* Returns whether the bytes are an instruction that we might take on. */
Bool encoding_read(Encoding *encoding, const UChar *code, Addr pc);

/* Of an integer instruction that has no form for bytes, or else tells it by its lowest bit. */
UInt encoding_operand_size(const Encoding *encoding, Bool may_be_byte);

/* The second adds the base of the instruction's segment. */
IRExpr *encoding_offset(const Encoding *encoding);
IRExpr *encoding_address(IRSB *out, const Encoding *encoding);

/* In GuestState, as instructions number them. */
Int general_offset(UInt number);
Int vector_offset(UInt number);

/* Between a word and an integer of this size. */
IRExpr *word_from(IRExpr *value, UInt size);
IRExpr *word_cut_to(IRExpr *word, UInt size);

/* As an instruction writes it, which for four bytes clears the rest. */
void put_general(IRSB *out, Int offset, IRExpr *value, UInt size);

/* Conditions are numbered as in a jump's opcode. */
enum { CONDITION_EQUAL = 4, CONDITION_UNEQUAL = 5, ARITHMETIC_FLAGS = 0x8d5 };
IRExpr *get_condition(IRSB *out, UInt condition);
IRExpr *get_flags(void);
void put_flags(IRSB *out, IRExpr *flags);
void put_comparison(IRSB *out, IRExpr *left, IRExpr *right, UInt size);

#endif
