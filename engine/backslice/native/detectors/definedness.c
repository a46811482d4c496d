/* Which bits of an operation's result are undefined.

   A false report is worse than a missed one, so a bit is marked only if other contents of the
   uninitialised memory could change it. Logic and comparisons have exact rules. For the hundreds
   of vector operations there is one: do it again with the undefined bits flipped, and see.
   Floating-point arithmetic cannot be done again, since that would raise the program's flags. */
#include "detectors/shadowing.h"

#include "float/operations.h"

static IRExpr *inverse(IRExpr *word) { return unary(Iop_Not64, word); }

static ULong all_bits(IRType type)
{
    return type == Ity_I1 || sizeofIRType(type) >= 8 ? ~0ULL : (1ULL << 8 * sizeofIRType(type)) - 1;
}

static IRExpr *all_if_any(IRExpr *shadow, IRType type)
{
    return choice(nonzero(shadow), ir_constant(all_bits(type)), ir_constant(0));
}

static IRExpr *difference(IRExpr *left, IRExpr *right)
{
    IRType type = type_of(left);
    if (is_vector(type))
        return binary(type == Ity_V128 ? Iop_XorV128 : Iop_XorV256, left, right);
    return binary(Iop_Xor64, widened(left), widened(right));
}

static IRExpr *flipped(IRExpr *value)
{
    IRExpr *shadow = undefined_of(value);
    return shadow ? narrowed(difference(value, shadow), type_of(value)) : value;
}

static Bool is_plain(IRType type)
{
    return type == Ity_I8 || type == Ity_I16 || type == Ity_I32 || type == Ity_I64 || is_vector(type);
}

static IRExpr *by_flipping(IROp op, IRExpr **operands, UInt count, IRExpr *result)
{
    IRExpr *others[4];
    for (UInt i = 0; i < count; i++)
        others[i] = flipped(operands[i]);
    return difference(result, applied(op, others, count));
}

/* A lane with any undefined bit makes the whole lane of the result undefined. */
static IRExpr *by_lanes(FloatLanes lanes, IRExpr **operands, UInt count, IRType type)
{
    IRExpr *any = NULL;
    for (UInt i = 0; i < count; i++) {
        IRExpr *shadow = undefined_of(operands[i]);
        if (shadow)
            any = any ? binary(type == Ity_V128 ? Iop_OrV128 : Iop_OrV256, any, shadow) : shadow;
    }
    if (type == Ity_V256)
        return unary(lanes.size == 4 ? Iop_CmpNEZ32x8 : Iop_CmpNEZ64x4, any);
    IRExpr *all = unary(lanes.size == 4 ? Iop_CmpNEZ32x4 : Iop_CmpNEZ64x2, any);
    if (!lanes.only_lowest)
        return all;
    IRExpr *lowest = ir_bind(shadowing.out, IRExpr_Const(IRConst_V128((1 << lanes.size) - 1)));
    all = binary(Iop_AndV128, all, lowest);
    return undefined_of(operands[0]) ? binary(Iop_OrV128, all, undefined_of(operands[0])) : all;
}

static IRExpr *by_moving(IROp op, IRExpr **operands, UInt count)
{
    IRExpr *shadows[4];
    for (UInt i = 0; i < count; i++)
        shadows[i] = stored_form(undefined_of(operands[i]), type_of(operands[i]));
    return widened(applied(op, shadows, count));
}

/* A defined 0 decides an `and`, and a defined 1 an `or`. */
static IRExpr *of_logic(IRExpr **operands, Bool is_and)
{
    IRExpr *shadow = either(undefined_of(operands[0]), undefined_of(operands[1]));
    for (Int i = 0; i < 2; i++) {
        if (!undefined_of(operands[1 - i]))
            continue;
        IRExpr *value = widened(operands[i]);
        IRExpr *undecided = either(is_and ? value : inverse(value), undefined_of(operands[i]));
        shadow = binary(Iop_And64, shadow, undecided);
    }
    return shadow;
}

static IRExpr *of_equality(IRExpr **operands)
{
    IRExpr *shadow = either(undefined_of(operands[0]), undefined_of(operands[1]));
    IRExpr *differs = binary(Iop_Or64, difference(operands[0], operands[1]), shadow);
    return choice(binary(Iop_CmpEQ64, differs, shadow), shadow, ir_constant(0));
}

static IRExpr *extreme(IRExpr *value, Bool is_signed, Bool highest)
{
    IRExpr *shadow = undefined_of(value);
    if (!shadow)
        return value;
    IRType type = type_of(value);
    IRExpr *word = binary(Iop_Or64, widened(value), shadow);
    ULong sign = is_signed ? all_bits(type) ^ all_bits(type) >> 1 : 0;
    ULong cleared = highest ? sign : ~sign;
    if (cleared)
        word = binary(Iop_Xor64, word, binary(Iop_And64, shadow, ir_constant(cleared)));
    return narrowed(word, type);
}

static IRExpr *of_order(IROp op, IRExpr **operands, Bool is_signed)
{
    IRExpr *outcomes[2];
    for (Int i = 0; i < 2; i++)
        outcomes[i] = unary(Iop_1Uto64, binary(op, extreme(operands[0], is_signed, i),
                                               extreme(operands[1], is_signed, !i)));
    return binary(Iop_Xor64, outcomes[0], outcomes[1]);
}

static IRExpr *of_shift(IROp op, IRExpr **operands)
{
    IRType type = type_of(operands[0]);
    IRExpr *value = undefined_of(operands[0]), *amount = undefined_of(operands[1]);
    return either(value ? widened(binary(op, narrowed(value, type), operands[1])) : NULL,
                  amount ? all_if_any(amount, type) : NULL);
}

static IRExpr *of_product(IRExpr **operands, IRType type)
{
    IRExpr *shadow = either(undefined_of(operands[0]), undefined_of(operands[1]));
    ULong factor;
    if (!is_constant(operands[1], &factor) && !is_constant(operands[0], &factor))
        return shadow;
    return widened(narrowed(binary(Iop_Mul64, shadow, ir_constant(factor & -factor)), type));
}

static IRExpr *of_choice(const IRExpr *operation)
{
    IRExpr *condition = operation->Iex.ITE.cond;
    IRExpr *yes = operation->Iex.ITE.iftrue, *no = operation->Iex.ITE.iffalse;
    IRType type = type_of(operation), wide = is_vector(type) ? type : Ity_I64;
    IRExpr *shadow = NULL;
    if (undefined_of(yes) || undefined_of(no))
        shadow = choice(condition, stored_form(undefined_of(yes), wide),
                        stored_form(undefined_of(no), wide));
    if (!undefined_of(condition) || !is_plain(type) || is_vector(type))
        return shadow;
    IRExpr *affected = choice(nonzero(undefined_of(condition)), difference(yes, no), ir_constant(0));
    return either(shadow, affected);
}

static IRExpr *changed_by(const IRExpr *call, IRExpr **arguments, IRExpr *guard, IRExpr *result)
{
    IRTemp other = newIRTemp(shadowing.out->tyenv, Ity_I64);
    const IRCallee *callee = call->Iex.CCall.cee;
    IRDirty *again = unsafeIRDirty_1_N(other, 0, callee->name, callee->addr, arguments);
    again->guard = guard;
    addStmtToIRSB(shadowing.out, IRStmt_Dirty(again));
    return choice(guard, difference(result, IRExpr_RdTmp(other)), ir_constant(0));
}

/* Mostly flags, which VEX computes from the operands of the instruction that set them. */
static IRExpr *of_helper(const IRExpr *call, IRExpr *result)
{
    IRExpr **arguments = call->Iex.CCall.args, *any = NULL;
    for (Int i = 0; arguments[i]; i++)
        any = either(any, undefined_of(arguments[i]));
    if (!any || type_of(result) != Ity_I64)
        return NULL;
    if (float_is_helper(call->Iex.CCall.cee))
        return all_if_any(any, Ity_I64);
    IRExpr *guard = nonzero(any), **others = shallowCopyIRExprVec(arguments);
    for (Int i = 0; arguments[i]; i++)
        others[i] = flipped(arguments[i]);
    IRExpr *shadow = changed_by(call, others, guard, result);
    if (!VG_STREQ(call->Iex.CCall.cee->name, "amd64g_calculate_condition") ||
        !undefined_of(arguments[2]))
        return shadow;
    /* Flipping seldom makes two values equal, so try that too. */
    others = shallowCopyIRExprVec(arguments);
    IRExpr *apart = difference(arguments[2], arguments[3]);
    others[2] = difference(arguments[2], binary(Iop_And64, apart, undefined_of(arguments[2])));
    return either(shadow, changed_by(call, others, guard, result));
}

/* VEX passes each condition through a 64-bit word. */
static IRExpr *of_lowest_bit(IRExpr *word)
{
    const IRExpr *definition = temporary_of(word)->definition;
    if (definition && definition->tag == Iex_Unop && definition->Iex.Unop.op == Iop_1Uto64)
        return undefined_of(definition->Iex.Unop.arg);
    return binary(Iop_And64, undefined_of(word), ir_constant(1));
}

static IRExpr *of_other(IROp op, IRExpr **operands, UInt count, IRExpr *result)
{
    Bool plain = is_plain(type_of(result)), vectors = is_vector(type_of(result));
    IRExpr *any = NULL;
    for (UInt i = 0; i < count; i++) {
        plain &= is_plain(type_of(operands[i]));
        vectors |= is_vector(type_of(operands[i]));
    }
    if (float_lanes(op).size)
        return by_lanes(float_lanes(op), operands, count, type_of(result));
    if (moves_lanes(op))
        return by_moving(op, operands, count);
    if (vectors || (plain && count == 1)) /* such as counting leading zeros */
        return plain ? by_flipping(op, operands, count, result) : NULL;
    for (UInt i = 0; i < count; i++)
        any = either(any, undefined_of(operands[i]));
    /* Division and floating point. What remains, such as MMX, is not followed. */
    Bool divides = op == Iop_DivModU64to32 || op == Iop_DivModS64to32;
    return plain && !divides ? NULL : all_if_any(any, type_of(result));
}

IRExpr *definedness_of_operation(const IRExpr *operation, IRExpr *result)
{
    if (operation->tag == Iex_ITE)
        return of_choice(operation);
    if (operation->tag == Iex_CCall)
        return of_helper(operation, result);
    IROp op;
    IRExpr *operands[4], *shadows[4] = {NULL};
    UInt count = ir_operands(operation, &op, operands);
    Bool any = False;
    for (UInt i = 0; i < count; i++)
        any |= (shadows[i] = undefined_of(operands[i])) != NULL;
    if (!any)
        return NULL;

    switch (op) {
    case Iop_Add8 ... Iop_Sub64: /* carries are not followed */
    case Iop_MullS8 ... Iop_MullU64:
    case Iop_64HLto128:
        return either(shadows[0], shadows[1]);
    case Iop_Mul8 ... Iop_Mul64:
        return of_product(operands, type_of(result));
    case Iop_Or8 ... Iop_Or64:
        return of_logic(operands, False);
    case Iop_And8 ... Iop_And64:
        return of_logic(operands, True);
    case Iop_Xor8 ... Iop_Xor64: /* `a ^ (a ^ b)` is as defined as `b` */
        return shadows[0] && shadows[1] ? difference(shadows[0], shadows[1])
                                        : either(shadows[0], shadows[1]);
    case Iop_Shl8 ... Iop_Sar64:
        return of_shift(op, operands);
    case Iop_CmpEQ8 ... Iop_CmpNE64:
    case Iop_ExpCmpNE8 ... Iop_ExpCmpNE64:
        return of_equality(operands);
    case Iop_CmpLT32S:
    case Iop_CmpLT64S:
    case Iop_CmpLE32S:
    case Iop_CmpLE64S:
        return of_order(op, operands, True);
    case Iop_CmpLT32U:
    case Iop_CmpLT64U:
    case Iop_CmpLE32U:
    case Iop_CmpLE64U:
        return of_order(op, operands, False);
    case Iop_CasCmpEQ8 ... Iop_CasCmpNE64:
    case Iop_And1:
    case Iop_Or1:
        return NULL;
    case Iop_Not8 ... Iop_Not64:
    case Iop_Not1:
    case Iop_8Uto16:
    case Iop_8Uto32:
    case Iop_8Uto64:
    case Iop_16Uto32:
    case Iop_16Uto64:
    case Iop_32Uto64:
    case Iop_128to64:
    case Iop_128HIto64:
    case Iop_ReinterpF64asI64:
    case Iop_ReinterpI64asF64:
    case Iop_ReinterpF32asI32:
    case Iop_ReinterpI32asF32:
        return shadows[0];
    case Iop_64to8:
    case Iop_32to8:
    case Iop_16to8:
    case Iop_64to16:
    case Iop_32to16:
    case Iop_64to32:
        return widened(narrowed(shadows[0], type_of(result)));
    case Iop_8Sto16:
    case Iop_8Sto32:
    case Iop_8Sto64:
    case Iop_16Sto32:
    case Iop_16Sto64:
    case Iop_32Sto64:
    case Iop_16HIto8:
    case Iop_32HIto16:
    case Iop_64HIto32:
    case Iop_8HLto16:
    case Iop_16HLto32:
    case Iop_32HLto64:
    case Iop_32UtoV128:
    case Iop_V128to32:
    case Iop_SetV128lo32:
        return by_moving(op, operands, count);
    case Iop_64to1:
    case Iop_32to1:
        return of_lowest_bit(operands[0]);
    case Iop_1Uto8:
    case Iop_1Uto32:
    case Iop_1Uto64:
        return unary(Iop_1Uto64, nonzero(shadows[0]));
    default:
        return of_other(op, operands, count, result);
    }
}
