#include "instrument.h"

#include "branch/confine.h"
#include "branch/redirect.h"
#include "chaos/points.h"
#include "clock.h"
#include "code.h"
#include "comparing/deeds.h"
#include "detectors/pass.h"
#include "guest.h"
#include "index/index.h"
#include "ir.h"
#include "puts.h"
#include "reduce/reduce.h"
#include "script/edges.h"
#include "script/stacks.h"
#include "shared/accesses.h"
#include "slicing/trace.h"
#include "stops/probes.h"
#include "stops/step.h"
#include "stops/watch.h"
#include "unpredictable.h"

InstrumentOptions instrument_options;

static const Instrumenter *const instrumenters[] = {
    &accesses_instrumenter,
    &redirect_instrumenter,
    &watch_instrumenter,
    &probes_instrumenter,
    &writes_instrumenter,
    &contexts_instrumenter,
    &detect_instrumenter,
    &trace_instrumenter,
    &edges_instrumenter,
    &stacks_instrumenter,
    &points_instrumenter,
    &counts_instrumenter,
    &written_instrumenter,
    &frame_calls_instrumenter,
    &deeds_instrumenter,
    NULL,
};

Bool instrument_needs_vex(void)
{
    for (const Instrumenter *const *each = instrumenters; *each; each++)
        if ((*each)->is_on && (*each)->is_on())
            return True;
    return instrument_options.confined;
}

static IRJumpKind our_jump_kind(IRJumpKind kind)
{
    switch (kind) {
    case Ijk_ClientReq: /* the program must behave as it does without Valgrind */
    case Ijk_NoRedir:
        return Ijk_Boring;
    case Ijk_Sys_syscall:
    case Ijk_Sys_int210:
    case Ijk_Yield:
    case Ijk_SigTRAP:
        return instrument_options.real_syscalls ? kind : Ijk_Boring;
    default:
        return kind;
    }
}

static Bool completes_instruction(IRJumpKind kind)
{
    return kind != Ijk_NoDecode && kind != Ijk_SigSEGV && kind != Ijk_SigBUS &&
           kind != Ijk_SigILL && kind != Ijk_SigFPE;
}

static void store_budget(Builder *builder, UInt executed)
{
    if (builder->counted == executed)
        return;
    ir_put(builder->out, SLOT_BUDGET,
           ir_binary(builder->out, Iop_Sub64, builder->budget, ir_constant(executed)));
    builder->counted = executed;
}

void builder_leave_if(Builder *builder, IRExpr *condition)
{
    store_budget(builder, builder->index);
    IRConst *here = IRConst_U64(block_address(builder->block, builder->index));
    addStmtToIRSB(builder->out, IRStmt_Exit(condition, LEAVE, here, builder->out->offsIP));
}

IRExpr *builder_clock(Builder *builder)
{
    IRSB *out = builder->out;
    IRExpr *deadline = ir_load(out, Ity_I64, ir_constant((Addr)&clock_deadline));
    IRExpr *start = ir_binary(out, Iop_Sub64, deadline, builder->budget);
    return ir_binary(out, Iop_Add64, start, ir_constant(builder->index));
}

static void check_deadline(Builder *builder)
{
    if (!builder->block->careful && builder->index > 0)
        return;
    UInt needed = builder->block->careful ? builder->index + 1 : builder->block->count;
    builder_leave_if(builder,
                     ir_binary(builder->out, Iop_CmpLT64U, builder->budget, ir_constant(needed)));
}

static void begin_instruction(Builder *builder)
{
    unpredictable_log_flags_first(builder);
    if (!instrument_options.stoppable)
        return;
    for (const Instrumenter *const *each = instrumenters; *each; each++)
        if ((*each)->between_instructions)
            (*each)->between_instructions(builder);
    check_deadline(builder);
    for (const Instrumenter *const *each = instrumenters; *each; each++)
        if ((*each)->before_instruction)
            (*each)->before_instruction(builder);
}

static void copy_statement(Builder *builder, IRStmt *statement)
{
    for (const Instrumenter *const *each = instrumenters; *each; each++)
        if ((*each)->before_statement)
            (*each)->before_statement(builder, statement);

    if (statement->tag == Ist_Exit)
        store_budget(builder, builder->index + completes_instruction(statement->Ist.Exit.jk));
    else if (instrument_options.may_fault && ir_may_fault(builder->in, statement))
        ir_put(builder->out, SLOT_UNCOUNTED, ir_constant((Long)builder->index - builder->counted));
    if (instrument_options.confined)
        addStmtToIRSB(builder->out, confine_statement(builder->out, statement));
    else if (!accesses_add_statement(builder, statement))
        addStmtToIRSB(builder->out, statement);

    for (const Instrumenter *const *each = instrumenters; *each; each++)
        if ((*each)->after_statement)
            (*each)->after_statement(builder, statement);
}

/* The core's cache of jump targets marks an empty entry with the address 1, and would follow one.
   A direct jump does not use the cache, and faults as it should. */
static void avoid_empty_cache_entries(IRSB *out)
{
    if (out->next->tag == Iex_Const)
        return;
    IRExpr *is_empty_mark = ir_binary(out, Iop_CmpEQ64, out->next, ir_constant(1));
    addStmtToIRSB(out, IRStmt_Exit(is_empty_mark, Ijk_Boring, IRConst_U64(1), out->offsIP));
}

IRSB *instrument_block(IRSB *in)
{
    code_cut_after_write(in);
    ULong unpredictable = unpredictable_cut(in);
    if (instrument_options.may_fault)
        puts_delay(in);
    Builder builder = {.in = in, .out = deepCopyIRSBExceptStmts(in), .block = blocks_describe(in)};
    IRSB *out = builder.out;

    /* Before the first instruction comes VEX's check for self-modifying code. */
    Int i = 0;
    for (; in->stmts[i]->tag != Ist_IMark; i++)
        addStmtToIRSB(out, in->stmts[i]);
    if (instrument_options.stoppable)
        step_instrument(out, builder.block);
    builder.budget = ir_bind(out, IRExpr_Get(SLOT_BUDGET, Ity_I64));

    for (UInt marks = 0; i < in->stmts_used; i++) {
        if (in->stmts[i]->tag == Ist_IMark) {
            builder.index = marks++;
            begin_instruction(&builder);
        }
        copy_statement(&builder, in->stmts[i]);
    }
    for (const Instrumenter *const *each = instrumenters; *each; each++)
        if ((*each)->end_block)
            (*each)->end_block(&builder);

    store_budget(&builder, builder.index + completes_instruction(in->jumpkind));
    if (unpredictable)
        ir_put(out, SLOT_UNPREDICTABLE, ir_constant(unpredictable));
    out->jumpkind = our_jump_kind(in->jumpkind);
    if (out->jumpkind == Ijk_Sys_syscall)
        ir_put(out, SLOT_IN_SYSCALL, ir_constant(True));
    if (instrument_options.confined)
        confine_block_end(out, builder.block->start, in->jumpkind);
    avoid_empty_cache_entries(out);
    puts_drop_unseen(out, instrument_options.may_fault);
    return out;
}
