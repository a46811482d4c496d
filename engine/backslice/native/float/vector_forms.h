/* The SSE and AVX instructions for which VEX would not emit the instruction itself. */
#ifndef BACKSLICE_FLOAT_VECTOR_FORMS_H
#define BACKSLICE_FLOAT_VECTOR_FORMS_H

#include "mends/encoding.h"

/* What a lane of the result is made from. */
typedef enum {
    FROM_ONE,         /* the same lane of the last operand */
    FROM_TWO,         /* and of the one before */
    FROM_THREE,       /* and of the destination */
    FROM_NEIGHBOURS,  /* hadd and hsub */
    FROM_DOT_PRODUCT,
} LaneSources;

typedef enum { IN_VECTOR, IN_GENERAL, IN_MMX, IN_FLAGS } OperandFile;

typedef struct {
    LaneSources sources;
    UChar source_size, result_size; /* of a lane */
    UChar lanes;
    Bool is_scalar;
    OperandFile source_file, result_file;
    Bool is_store; /* the operands are the other way round */
    /* The instruction that computes a lane in the lowest place. */
    Selector selector;
    UChar even_opcode, odd_opcode;
} VectorForm;

/* Returns whether it is one of them. */
Bool vector_form(const Encoding *encoding, VectorForm *form);

#endif
