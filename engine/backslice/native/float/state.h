/* The processor's own x87, MMX and MXCSR state, which VEX has no fields for. From format 2 on it
   is kept in the fields of VEX's simpler model, so that it goes wherever a GuestState goes:

       guest_FPREG                 the significands, in physical order. These are also MMX's registers
       upper half of guest_YMM16   their signs and exponents. VEX uses only the lower half
       guest_FTOP, guest_FPTAG     as in VEX
       guest_FC3210                the status word, without the top
       guest_FPROUND               the control word
       guest_SSEROUND              MXCSR

   The last two hold the difference from the default, so a state that VEX initialised is right. */
#ifndef BACKSLICE_FLOAT_STATE_H
#define BACKSLICE_FLOAT_STATE_H

#include "guest.h"
#include "mode.h"

enum {
    MXCSR_DEFAULT = 0x1f80,
    MXCSR_FLAGS = 0x3f,
    MXCSR_VALID = 0xffff,
    FCTRL_DEFAULT = 0x37f,
    FSTAT_TOP_SHIFT = 11,
    FSTAT_TOP = 7 << FSTAT_TOP_SHIFT,
    X87_EXPONENTS_OFFSET = GUEST_OFFSET(guest_YMM16) + 16,
};

/* The first 160 bytes of an fxsave area. */
typedef struct {
    UShort control;
    UShort status;
    UShort tags; /* a bit for each physical register that is in use */
    UShort opcode; /* this and the pointers are always zero: they would name the tool's code */
    ULong instruction_pointer;
    ULong data_pointer;
    UInt mxcsr;
    UInt mxcsr_mask;
    struct {
        ULong significand;
        ULong exponent; /* and sign, in the low 16 bits */
    } stack[8];         /* from the top */
} FloatImage;

/* Format 1 was recorded with VEX's arithmetic, and keeps it. */
static inline Bool float_is_exact(void) { return recording_format >= 2; }

/* These use no vector registers. */
void float_export(const GuestState *state, FloatImage *image);
void float_import(GuestState *state, const FloatImage *image);

/* The same, but MXCSR is left alone. */
void float_import_x87(GuestState *state, const FloatImage *image);

static inline UInt float_mxcsr(const GuestState *state)
{
    return state->guest_SSEROUND ^ MXCSR_DEFAULT;
}

static inline void float_set_mxcsr(GuestState *state, UInt value)
{
    state->guest_SSEROUND = (value & MXCSR_VALID) ^ MXCSR_DEFAULT;
}

#endif
