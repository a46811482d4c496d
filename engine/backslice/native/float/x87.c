/* Each x87 instruction runs as itself, on the processor's own registers (unit.h). */
#include "mends/thunks.h"
#include "float/instructions.h"
#include "float/unit.h"
#include "float/x87_forms.h"
#include "ir.h"

enum { FWAIT = 0x9b, FIRST_OPCODE = 0xd8, ENVIRONMENT_SIZE = 28, SHORT_ENVIRONMENT_SIZE = 14 };

static Bool has_short_environment(const Encoding *e, const X87Form *form)
{
    return form->size >= ENVIRONMENT_SIZE && encoding_operand_size(e, False) == 2;
}

static UInt memory_size(const Encoding *e, const X87Form *form)
{
    return form->size - (has_short_environment(e, form) ? ENVIRONMENT_SIZE - SHORT_ENVIRONMENT_SIZE : 0);
}

/* Its argument is the address, or the flags for fcmov. */
static void *thunk_for(const Encoding *e, const X87Form *form)
{
    enum { AT_RDI = 7 };
    Thunk thunk = {0};
    Bool is_short = has_short_environment(e, form);
    if (form->action == X87_CHOOSES)
        THUNK_ADD(&thunk, 0x89, 0xf8, 0x9e); /* mov %edi,%eax; sahf */
    if (is_short)
        THUNK_ADD(&thunk, 0x66);
    THUNK_ADD(&thunk, e->opcode);
    if (e->opcode != FWAIT)
        THUNK_ADD(&thunk, e->in_memory ? (e->modrm & 0x38) | AT_RDI : e->modrm);
    if (form->writes & X87_FLAGS)
        THUNK_ADD(&thunk, 0x9f); /* lahf */
    if (form->action == X87_SAVES) {
        /* The pointers would name the tool's code. */
        THUNK_ADD(&thunk, 0x31, 0xc0);                          /* xor %eax,%eax */
        THUNK_ADD(&thunk, 0x48, 0x89, 0x47, is_short ? 6 : 12); /* mov %rax,N(%rdi) */
        if (!is_short)
            THUNK_ADD(&thunk, 0x48, 0x89, 0x47, 18);
    }
    return thunk_finish(&thunk);
}

static Bool is_negated(const Encoding *e) { return e->opcode & 1; }

static IRExpr *condition_of_move(IRSB *out, const Encoding *e)
{
    static const UChar below_equal_either_unordered[] = {2, 4, 6, 10};
    return get_condition(out, below_equal_either_unordered[e->reg & 3] + is_negated(e));
}

static void put_integer_results(IRSB *out, const X87Form *form, IRExpr *result)
{
    if (form->writes & X87_FLAGS)
        float_put_comparison(out, result);
    if (form->writes & X87_AX)
        ir_put(out, GUEST_OFFSET(guest_RAX), IRExpr_Unop(Iop_64to16, result));
}

static void run(IRSB *out, const Encoding *e, const X87Form *form)
{
    enum { ALL_CONDITIONS = 0x4500 };
    IRExpr *argument = e->in_memory ? encoding_address(out, e) : ir_constant(0);
    if (form->action == X87_CHOOSES)
        argument = IRExpr_ITE(condition_of_move(out, e), ir_constant(is_negated(e) ? 0 : ALL_CONDITIONS),
                              ir_constant(is_negated(e) ? ALL_CONDITIONS : 0));
    IRExpr **args = mkIRExprVec_2(ir_constant((Addr)thunk_for(e, form)), argument);
    IREffect effect = form->writes & X87_MEMORY ? Ifx_Write : Ifx_Read;
    put_integer_results(out, form, float_call(out, "float_run_x87", float_run_x87, args, effect,
                                              argument, memory_size(e, form)));
}

/* The rest is for float_shows_dependences. */

static IRRegArray *stack(void) { return mkIRRegArray(GUEST_OFFSET(guest_FPREG), Ity_I64, 8); }
static IRExpr *top(void) { return IRExpr_Get(GUEST_OFFSET(guest_FTOP), Ity_I32); }

static IRExpr *get(IRSB *out, Int index) { return ir_bind(out, IRExpr_GetI(stack(), top(), index)); }

static void put(IRSB *out, Int index, IRExpr *value)
{
    addStmtToIRSB(out, IRStmt_PutI(mkIRPutI(stack(), top(), index, value)));
}

static Bool includes(UInt places, const Encoding *e, Int index)
{
    return places & (X87_ALL | (index == 0 ? X87_TOP : 0) | (index == 1 ? X87_SECOND : 0) |
                     (index == 7 ? X87_PUSHED : 0) | (index == e->rm % 8 ? X87_NAMED : 0)) ? True : False;
}

static IRExpr *mixed(IRExpr *left, IRExpr *right)
{
    return mkIRExprCCall(Ity_I64, 0, "float_mix", mixed, mkIRExprVec_2(left, right));
}

static IRExpr *value_read(IRSB *out, const Encoding *e, const X87Form *form, IRExpr *address)
{
    IRExpr *value = ir_constant(0);
    if (form->action == X87_REPORTS)
        value = float_call(out, "float_store_word", mixed, mkIRExprVec_0(), Ifx_None, NULL, 0);
    for (Int index = 0; index < 8; index++)
        if (includes(form->reads, e, index))
            value = form->action == X87_COPIES ? get(out, index) : mixed(value, get(out, index));
    if (form->reads & X87_CONDITIONS)
        value = mixed(value, IRExpr_Get(GUEST_OFFSET(guest_FC3210), Ity_I64));
    if (form->reads & X87_MEMORY)
        value = mixed(value, float_call(out, "float_read", mixed, mkIRExprVec_1(address), Ifx_Read,
                                        address, memory_size(e, form)));
    return ir_bind(out, value);
}

static void describe(IRSB *out, const Encoding *e, const X87Form *form)
{
    if (form->action == X87_EXCHANGES || form->action == X87_CHOOSES) {
        IRExpr *first = get(out, 0), *named = get(out, e->rm % 8);
        if (form->action == X87_EXCHANGES)
            put(out, e->rm % 8, first);
        put(out, 0, form->action == X87_CHOOSES ? IRExpr_ITE(condition_of_move(out, e), named, first) : named);
        return;
    }
    IRExpr *address = e->in_memory ? encoding_address(out, e) : NULL;
    IRExpr *value = value_read(out, e, form, address);
    for (Int index = 0; index < 8; index++)
        if (includes(form->writes, e, index))
            put(out, index, value);
    if (form->writes & X87_CONDITIONS)
        ir_put(out, GUEST_OFFSET(guest_FC3210), value);
    if (form->writes & X87_MEMORY)
        float_call(out, "float_write", mixed, mkIRExprVec_2(address, value), Ifx_Write, address,
                   memory_size(e, form));
    put_integer_results(out, form, value);
    if (form->pops)
        ir_put(out, GUEST_OFFSET(guest_FTOP),
               IRExpr_Binop(Iop_Add32, top(), IRExpr_Const(IRConst_U32(form->pops & 7))));
}

Bool x87_translate(IRSB *out, const Encoding *e)
{
    X87Form form = {.action = X87_COMPUTES};
    if (e->map != MAP_PRIMARY || (e->opcode != FWAIT && (e->opcode & ~7) != FIRST_OPCODE))
        return False;
    if (e->opcode != FWAIT)
        form = x87_form(e->opcode, e->modrm);
    if (form.action == X87_INVALID)
        return False;
    (float_shows_dependences ? describe : run)(out, e, &form);
    return True;
}
