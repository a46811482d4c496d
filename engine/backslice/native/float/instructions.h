/* Floating-point instructions whose model in VEX is not the processor's. We translate those in its
   place, into calls that run the real instruction. The name of each such call starts with `float_`. */
#ifndef BACKSLICE_FLOAT_INSTRUCTIONS_H
#define BACKSLICE_FLOAT_INSTRUCTIONS_H

#include "mends/encoding.h"

/* Set by the slicer, which reads translations and never runs them. x87 instructions then show
   which registers they use, with one word of guest_FPREG standing for all 80 bits. */
extern Bool float_shows_dependences;

/* For mends/translate.c. Each returns whether the instruction is one of its own. */
Bool x87_translate(IRSB *out, const Encoding *encoding);
Bool vector_translate(IRSB *out, const Encoding *encoding);
Bool mxcsr_translate(IRSB *out, const Encoding *encoding);

/* These mend what VEX has made of an instruction, from statement `first` on. The first is for
   fxsave, xsave and their opposites, and returns whether MXCSR may change. */
Bool saves_mend(IRSB *code, Int first);
void mmx_mend(IRSB *code, Int first);

void mmx_begin(IRSB *out);
void mmx_put(IRSB *out, UInt number, IRExpr *value);

/* A call of a helper that touches this memory, if `size` is not 0. Returns its result. */
IRExpr *float_call(IRSB *out, const HChar *name, void *helper, IRExpr **args, IREffect effect,
                   IRExpr *address, UInt size);

/* Sets the flags from a thunk's `lahf` after a comparison. */
void float_put_comparison(IRSB *out, IRExpr *result);

#endif
