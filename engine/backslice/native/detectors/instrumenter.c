/* Decides what each block gets: shadows, checks, hooks, and the upkeep of the stack. */
#include "detectors/addresses.h"
#include "detectors/checks.h"
#include "detectors/fibers.h"
#include "detectors/hooks.h"
#include "detectors/pass.h"
#include "detectors/races/accesses.h"

enum { LARGEST_INLINE_FILL = 256, LARGEST_FRAME = 1 << 30 };

static Bool judged;

/* The stack pointer as the block last read or wrote it, or NULL. */
static IRExpr *stack_pointer;

static Addr current_pc(const Builder *builder)
{
    return block_address(builder->block, builder->index);
}

static void enter_hook(const GuestState *state, Addr pc, Long ticks)
{
    hooks_enter(state, pc, checks_clock(ticks));
}

static void leave_function(const GuestState *state, Addr pc, Addr slot, Long ticks)
{
    if (track->hooked.top->slot <= slot)
        hooks_return(state, pc, slot, checks_clock(ticks));
    else
        frames_return(slot);
}

static void before_instruction(Builder *builder)
{
    if (!detect_is_on)
        return;
    if (builder->index == 0) {
        shadowing_begin(builder);
        stack_pointer = NULL;
    }
    addresses_before_instruction();
}

/* The red zone below the stack pointer may be in use, so new stack is what lies below that. */
static void stack_grew(Addr old_sp, Addr sp)
{
    if (old_sp - sp < LARGEST_FRAME && old_sp - sp < sp - RED_ZONE)
        shadow_set_undefined(sp - RED_ZONE, old_sp - sp);
}

static void undefine_below(IRExpr *sp, Int size)
{
    IRExpr *start = binary(Iop_Add64, sp, ir_constant(UNDEFINED_SHADOW - RED_ZONE));
    IRExpr *ones = size >= 16 ? ir_bind(shadowing.out, IRExpr_Const(IRConst_V128(0xffff))) : NULL;
    for (Int done = 0; done < size; done += size - done >= 16 ? 16 : 8)
        addStmtToIRSB(shadowing.out,
                      IRStmt_Store(Iend_LE, binary(Iop_Add64, start, ir_constant(done)),
                                   size - done >= 16 ? ones : ir_constant(~0ULL)));
}

static Bool is_on_stack(const IRExpr *atom, Long *distance)
{
    Long own, offset;
    if (!stack_pointer || !eqIRAtom(split_offset(atom, &offset), split_offset(stack_pointer, &own)))
        return False;
    *distance = offset - own;
    return True;
}

/* As by `alloca`, or to align a frame. */
static Bool is_computed_from_stack_pointer(const IRExpr *atom)
{
    for (Long distance; !is_on_stack(atom, &distance);) {
        const IRExpr *definition = temporary_of(atom) ? temporary_of(atom)->definition : NULL;
        if (!definition || definition->tag != Iex_Binop)
            return False;
        atom = definition->Iex.Binop.arg1;
    }
    return True;
}

static void move_stack_pointer(IRExpr *sp)
{
    IRSB *out = shadowing.out;
    Long distance;
    Bool known = is_on_stack(sp, &distance);
    if (known && distance > -LARGEST_INLINE_FILL && distance % 8 == 0) {
        if (distance < 0 && tracking(TRACK_DEFINEDNESS))
            undefine_below(sp, -distance);
    } else if (is_computed_from_stack_pointer(sp)) {
        if (tracking(TRACK_DEFINEDNESS))
            call_writing_shadows(NULL, "stack_grew", stack_grew, mkIRExprVec_2(stack_pointer, sp));
    } else {
        IRExpr *old = ir_stack_pointer(out);
        IRExpr *top = ir_load(out, Ity_I64, ir_constant((Addr)&frames_top_slot));
        top = choice(binary(Iop_CmpEQ64, top, ir_constant(ABOVE_ALL_SLOTS)), old, top);
        IRExpr *leaves_frame =
            binary(Iop_CmpLT64U, binary(Iop_Sub64, top, old), binary(Iop_Sub64, sp, old));
        ir_call(out, leaves_frame, "fibers_stack_moved", fibers_stack_moved,
                mkIRExprVec_3(old, sp, stored_form(tag_of(sp), Ity_I64)));
    }
    stack_pointer = sp;
}

static Bool is_in_frame(const IRExpr *address)
{
    Long offset;
    if (is_on_stack(address, &offset))
        return True;
    const Temporary *base = temporary_of(split_offset(address, &offset));
    return base && base->definition && base->definition->tag == Iex_Get && !base->tag &&
           base->definition->Iex.Get.offset == GUEST_OFFSET(guest_RBP) && offset < 0;
}

static void before_statement(Builder *builder, const IRStmt *statement)
{
    if (!detect_is_on)
        return;
    addresses_before_statement(statement);
    MemoryAccess access;
    if (statement->tag == Ist_IMark) {
        Addr pc = current_pc(builder);
        judged = !code_is(pc, CODE_TRUSTED);
        if (hooks_exist_at(pc))
            ir_call(builder->out, NULL, "enter_hook", enter_hook,
                    mkIRExprVec_3(IRExpr_GSPTR(), ir_constant(pc), checks_ticks()));
    } else if (statement->tag == Ist_Put && statement->Ist.Put.offset == GUEST_OFFSET(guest_RSP)) {
        move_stack_pointer(statement->Ist.Put.data);
    } else if (judged && statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_Boring) {
        checks_use(statement->Ist.Exit.guard, BY_BRANCH, NULL);
    } else if (judged && ir_memory_access(builder->in, statement, &access)) {
        checks_access(&access, is_in_frame(access.address));
        accesses_instrument(builder, &access);
    }
}

static void after_statement(Builder *builder UNUSED, const IRStmt *statement)
{
    if (!detect_is_on)
        return;
    shadowing_follow(statement);
    addresses_after_statement(statement);
    if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Get &&
        statement->Ist.WrTmp.data->Iex.Get.offset == GUEST_OFFSET(guest_RSP) &&
        statement->Ist.WrTmp.data->Iex.Get.ty == Ity_I64)
        stack_pointer = IRExpr_RdTmp(statement->Ist.WrTmp.tmp);
}

/* Whether a jump goes to a hooked function, or to an entry of the procedure linkage table. */
static Bool is_tail_call(Addr pc, Addr target)
{
    enum { JUMP = 0xe9, BOUND_PREFIX = 0xf2, LONGEST_START = 7 };
    if (*(const UChar *)pc != JUMP ||
        guest_accessible(target, LONGEST_START, VKI_PROT_READ) < LONGEST_START)
        return False;
    const UChar *code = (const UChar *)target;
    code += VG_(memcmp)(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    code += *code == BOUND_PREFIX;
    return VG_(memcmp)(code, "\xff\x25", 2) == 0 || hooks_exist_at(target);
}

static void end_block(Builder *builder)
{
    if (!detect_is_on)
        return;
    IRSB *out = builder->out;
    const Block *block = builder->block;
    ULong target;
    if (judged)
        checks_use(builder->in->next, BY_JUMP, NULL);
    if (block->end == ENDS_PLAIN) {
        if (is_constant(builder->in->next, &target) && is_tail_call(current_pc(builder), target))
            ir_call(out, NULL, "frames_tail_call", frames_tail_call,
                    mkIRExprVec_1(ir_constant(current_pc(builder))));
        return;
    }
    IRExpr *sp = ir_stack_pointer(out);
    if (tracking(TRACK_DEFINEDNESS))
        undefine_below(sp, RED_ZONE);
    calls_instrument(builder, frames_call);
    if (block->end == ENDS_IN_RETURN)
        ir_call(out, NULL, "leave_function", leave_function,
                mkIRExprVec_4(IRExpr_GSPTR(), ir_constant(current_pc(builder)),
                              binary(Iop_Sub64, sp, ir_constant(8)), checks_ticks()));
}

static Bool is_on(void) { return detect_is_on; }

const Instrumenter detect_instrumenter = {.is_on = is_on,
                                          .before_instruction = before_instruction,
                                          .before_statement = before_statement,
                                          .after_statement = after_statement,
                                          .end_block = end_block};
