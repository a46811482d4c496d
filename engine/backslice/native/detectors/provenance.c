/* How an operation changes a tag (heap.h). When in doubt the tag is lost: an access without one
   is merely not checked. */
#include "detectors/heap.h"
#include "detectors/shadowing.h"

/* A mask keeps a pointer if it only aligns it, or clears bits that no address has. */
#define ADDRESS_BITS 0x00007fffffffffc0ULL

static IRExpr *sum(IROp op, IRExpr *left, IRExpr *right)
{
    if (!right)
        return left;
    return left || op == Iop_Sub64 ? binary(op, stored_form(left, Ity_I64), right) : right;
}

static IRExpr *of_choice(const IRExpr *operation)
{
    IRExpr *yes = tag_of(operation->Iex.ITE.iftrue), *no = tag_of(operation->Iex.ITE.iffalse);
    IRType type = type_of(operation);
    if (!yes && !no)
        return NULL;
    return choice(operation->Iex.ITE.cond, stored_form(yes, type), stored_form(no, type));
}

static const IRExpr *definition_of(const IRExpr *atom)
{
    return temporary_of(atom) ? temporary_of(atom)->definition : NULL;
}

/* The tag of the word of which this is the lower half, or of this word itself. */
static IRExpr *tag_of_whole(const IRExpr *atom)
{
    const IRExpr *source = definition_of(atom);
    if (source && source->tag == Iex_RdTmp)
        return tag_of_whole(source);
    if (source && source->tag == Iex_Unop &&
        (source->Iex.Unop.op == Iop_64to32 || source->Iex.Unop.op == Iop_32Uto64))
        return tag_of_whole(source->Iex.Unop.arg);
    return tag_of(atom);
}

void provenance_note_narrow_difference(const IRExpr *operation)
{
    IROp subtraction = Iop_Sub32;
    if (operation->tag == Iex_Unop && operation->Iex.Unop.op == Iop_64to32) {
        subtraction = Iop_Sub64;
        operation = definition_of(operation->Iex.Unop.arg);
        while (operation && operation->tag == Iex_RdTmp)
            operation = definition_of(operation);
    }
    if (!operation || operation->tag != Iex_Binop || operation->Iex.Binop.op != subtraction)
        return;
    IRExpr *target = tag_of_whole(operation->Iex.Binop.arg1);
    IRExpr *base = tag_of_whole(operation->Iex.Binop.arg2);
    if (target && base)
        ir_call(shadowing.out, binary(Iop_CmpNE64, target, base), "heap_note_relative_link",
                heap_note_relative_link, mkIRExprVec_2(target, base));
}

IRExpr *provenance_of_operation(const IRExpr *operation)
{
    if (operation->tag == Iex_ITE)
        return of_choice(operation);
    IROp op;
    IRExpr *operands[4], *tags[4] = {NULL};
    UInt count = ir_operands(operation, &op, operands);
    Bool any = False;
    for (UInt i = 0; i < count; i++)
        any |= (tags[i] = tag_of(operands[i])) != NULL;
    if (!any)
        return NULL;
    if (moves_lanes(op)) {
        for (UInt i = 0; i < count; i++)
            tags[i] = stored_form(tags[i], type_of(operands[i]));
        return applied(op, tags, count);
    }

    ULong constant = 0;
    Bool has_constant =
        count == 2 && (is_constant(operands[1], &constant) || is_constant(operands[0], &constant));
    IRExpr *tag = tags[0] ? tags[0] : tags[1];
    switch (op) {
    case Iop_Add64:
    case Iop_Sub64:
        return sum(op, tags[0], tags[1]);
    case Iop_Not64:
        return sum(Iop_Sub64, NULL, tag);
    case Iop_Or64:
    case Iop_Xor64:
        if (has_constant)
            return constant & ADDRESS_BITS ? NULL : tag;
        return sum(op == Iop_Or64 ? Iop_Add64 : op, tags[0], tags[1]);
    case Iop_And64:
        return has_constant && (constant & ADDRESS_BITS) == ADDRESS_BITS ? tag : NULL;
    case Iop_Mul64:
        return has_constant ? binary(op, tag, ir_constant(constant)) : NULL;
    case Iop_Shl64:
    case Iop_Sar64:
        return tags[0] && has_constant ? binary(op, tag, operands[1]) : NULL;
    default:
        return NULL;
    }
}
