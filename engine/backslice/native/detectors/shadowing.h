/* Adds to a block the statements that carry both shadows along with each value.

   A shadow is an atom of the output, or NULL where it is known to be zero. A vector's has the
   vector's type. Every other is 64 bits wide, with zeros above the value's own bits. */
#ifndef BACKSLICE_DETECTORS_SHADOWING_H
#define BACKSLICE_DETECTORS_SHADOWING_H

#include "detectors/shadow.h"
#include "instrument.h"
#include "ir.h"

typedef struct {
    const IRExpr *definition; /* NULL when no plain assignment made it */
    UInt instruction;
    IRExpr *undefined;
    IRExpr *tag;
    Bool used; /* its definedness has been checked */
} Temporary;

typedef struct {
    Builder *builder;
    IRSB *out;
    Temporary *temporaries;
    Bool plain_frame_pointer; /* the block began with no shadows on RBP, and has not changed it */
} Shadowing;

extern Shadowing shadowing;

void shadowing_begin(Builder *builder);
void shadowing_follow(const IRStmt *statement);

/* NULL for a constant. */
Temporary *temporary_of(const IRExpr *atom);

/* The atom as some base plus a constant. */
const IRExpr *split_offset(const IRExpr *atom, Long *offset);

IRExpr *undefined_of(const IRExpr *atom);
IRExpr *tag_of(const IRExpr *atom);

/* The shadows of an operation's result (definedness.c, provenance.c). */
IRExpr *definedness_of_operation(const IRExpr *operation, IRExpr *result);
IRExpr *provenance_of_operation(const IRExpr *operation);

/* A 32-bit value has no tag. If it is the distance between two blocks, they are told so. */
void provenance_note_narrow_difference(const IRExpr *operation);

/* Shorthand that adds to the output. */
IRType type_of(const IRExpr *value);
Bool is_vector(IRType type);
Bool is_constant(const IRExpr *atom, ULong *value);
IRExpr *unary(IROp op, IRExpr *operand);
IRExpr *binary(IROp op, IRExpr *left, IRExpr *right);
IRExpr *choice(IRExpr *condition, IRExpr *yes, IRExpr *no);
IRExpr *nonzero(IRExpr *word);
IRExpr *either(IRExpr *left, IRExpr *right);
IRExpr *widened(IRExpr *integer);
IRExpr *narrowed(IRExpr *word, IRType type);

/* Calls a helper that changes the shadows. Otherwise VEX may put off an earlier load until after. */
void call_writing_shadows(IRExpr *guard, const HChar *name, void *helper, IRExpr **args);

/* A shadow that may be NULL, as a value of the integer or vector type that memory needs. */
IRExpr *stored_form(IRExpr *shadow, IRType type);

/* The reverse of ir_operands. */
IRExpr *applied(IROp op, IRExpr **operands, UInt count);

/* Whether the operation only moves whole 64-bit lanes about. */
Bool moves_lanes(IROp op);

#endif
