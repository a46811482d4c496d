#pragma GCC target("general-regs-only")

#include "float/state.h"

void float_export(const GuestState *state, FloatImage *image)
{
    const UShort *exponents = (const UShort *)((const UChar *)state + X87_EXPONENTS_OFFSET);
    UInt top = state->guest_FTOP & 7, tags = 0;
    for (UInt i = 0; i < 8; i++) {
        image->stack[i].significand = state->guest_FPREG[(top + i) & 7];
        image->stack[i].exponent = exponents[(top + i) & 7];
        tags |= (state->guest_FPTAG[i] != 0) << i;
    }
    image->control = state->guest_FPROUND ^ FCTRL_DEFAULT;
    image->status = state->guest_FC3210 | top << FSTAT_TOP_SHIFT;
    image->tags = tags;
    image->opcode = 0;
    image->instruction_pointer = image->data_pointer = 0;
    image->mxcsr = float_mxcsr(state);
    image->mxcsr_mask = MXCSR_VALID;
}

void float_import_x87(GuestState *state, const FloatImage *image)
{
    UShort *exponents = (UShort *)((UChar *)state + X87_EXPONENTS_OFFSET);
    UInt top = image->status >> FSTAT_TOP_SHIFT & 7;
    for (UInt i = 0; i < 8; i++) {
        state->guest_FPREG[(top + i) & 7] = image->stack[i].significand;
        exponents[(top + i) & 7] = image->stack[i].exponent;
        state->guest_FPTAG[i] = image->tags >> i & 1;
    }
    state->guest_FPROUND = image->control ^ FCTRL_DEFAULT;
    state->guest_FC3210 = image->status & ~FSTAT_TOP;
    state->guest_FTOP = top;
}

void float_import(GuestState *state, const FloatImage *image)
{
    float_import_x87(state, image);
    float_set_mxcsr(state, image->mxcsr);
}
