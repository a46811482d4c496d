/* Shorthand for reading and building VEX's flat intermediate code. */
#ifndef BACKSLICE_IR_H
#define BACKSLICE_IR_H

#include "core.h"

IRExpr *ir_constant(ULong value);

/* These add a statement to `out`. Those with a result return the temporary that holds it. */
IRExpr *ir_bind(IRSB *out, IRExpr *value);
IRExpr *ir_binary(IRSB *out, IROp op, IRExpr *left, IRExpr *right);
IRExpr *ir_load(IRSB *out, IRType type, IRExpr *address);
IRExpr *ir_stack_pointer(IRSB *out);
void ir_put(IRSB *out, Int offset, IRExpr *value);

/* `guard` may be NULL. With IRExpr_GSPTR() among the arguments the helper sees exact registers. */
void ir_call(IRSB *out, IRExpr *guard, const HChar *name, void *helper, IRExpr **args);
IRExpr *ir_call_for_result(IRSB *out, const HChar *name, void *helper, IRExpr **args);

/* Of an operation with one to four, and how many those are. Of anything else, none. */
UInt ir_operands(const IRExpr *operation, IROp *op, IRExpr **operands);

typedef struct {
    IRExpr *address;
    IRExpr *guard; /* NULL when it always happens */
    Int size;
    UInt access; /* AccessBits */
} MemoryAccess;

/* Whether the statement touches memory, and how. */
Bool ir_memory_access(const IRSB *code, const IRStmt *statement, MemoryAccess *access);

/* A copy of such a statement that uses another address. */
IRStmt *ir_at_address(const IRStmt *statement, IRExpr *address);

Bool ir_may_fault(const IRSB *code, const IRStmt *statement);

#endif
