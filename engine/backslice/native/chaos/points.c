#include "chaos/points.h"

#include "calls.h"
#include "chaos/conflicts.h"
#include "chaos/exchange.h"
#include "chaos/holds.h"
#include "chaos/orders.h"
#include "chaos/sites.h"
#include "guest.h"
#include "ir.h"
#include "protocol.h"

Bool points_enabled;

/* Draws thin out as a site runs, so that one in a hot loop does not crowd out one that runs once. */
static void draw(Site *site)
{
    site->next_draw = site->count + 1 + runner_draw(running, site->count / 2 + 1);
    Bool likely = site->flags & (SITE_SHARED | SITE_ATOMIC | SITE_GLOBAL);
    if (!runner_draw(running, likely ? plan.rarity : plan.unshared_rarity))
        hold_at_random(running);
}

static Bool should_hold(Addr address, Site *site)
{
    if (site->first_of && orders_await(address, site))
        return False;
    if (site->second_of)
        orders_hold(address, site);
    if (!running->hold.active && running->gives_way)
        hold_at_random(running);
    else if (!running->hold.active && site->count >= site->next_draw)
        draw(site);
    running->gives_way = False;
    return running->hold.active;
}

/* Returns whether the thread must leave before the instruction. It comes here again afterwards. */
static ULong reach(Addr address, Site *site)
{
    if (running->resuming)
        running->resuming = False;
    else if ((++site->count >= site->next_draw || site->second_of || running->gives_way) &&
             should_hold(address, site))
        return running->resuming = True;
    conflicts_note(address, site);
    if (site->first_of)
        orders_complete(address, site);
    return False;
}

static ULong reach_in_context(Addr address, Addr pc, ULong flags, Addr sp)
{
    Site *site = site_in_context(pc, flags, sp);
    return site && reach(address, site);
}

static ULong reach_exit(void)
{
    running->resuming = !running->resuming && runner_draw(running, plan.exit_rarity);
    if (running->resuming)
        hold_before_exit(running);
    return running->resuming;
}

typedef enum { CODE_PROGRAM, CODE_RUNTIME, CODE_LOADER } CodeKind;

static Bool starts_with_one_of(const HChar *name, const HChar *prefixes)
{
    for (; *prefixes; prefixes += VG_(strlen)(prefixes) + 1)
        if (VG_(strstr)(name, prefixes) == name)
            return True;
    return False;
}

static CodeKind kind_of_code(Addr pc)
{
    const NSegment *segment = VG_(am_find_nsegment)(pc);
    const HChar *path = segment ? VG_(am_get_filename)(segment) : NULL;
    const HChar *name = path ? VG_(basename)(path) : "";
    if (starts_with_one_of(name, (const HChar *)plan.runtimes))
        return CODE_RUNTIME;
    return starts_with_one_of(name, (const HChar *)plan.loaders) ? CODE_LOADER : CODE_PROGRAM;
}

static CodeKind block_kind;

/* The first access of the instruction that is being copied, if the thread can leave before it. */
static const IRStmt *point;
static UInt point_flags;

static Bool changes_state(const IRSB *code, const IRStmt *statement)
{
    return statement->tag == Ist_PutI || statement->tag == Ist_Dirty ||
           (statement->tag == Ist_Put && statement->Ist.Put.offset != code->offsIP);
}

static void find_point(const IRSB *code, const IRStmt *mark)
{
    Int i = 0;
    while (code->stmts[i++] != mark) {}
    point = NULL;
    point_flags = block_kind == CODE_RUNTIME ? SITE_IN_RUNTIME : 0;
    MemoryAccess first = {0}, access;
    for (; i < code->stmts_used && code->stmts[i]->tag != Ist_IMark; i++) {
        const IRStmt *statement = code->stmts[i];
        if (!ir_memory_access(code, statement, &access)) {
            if (!point && changes_state(code, statement))
                return;
            continue;
        }
        if (!point) {
            point = statement;
            first = access;
            if (block_kind == CODE_PROGRAM && first.address->tag == Iex_Const)
                point_flags |= SITE_GLOBAL;
        }
        if (access.access & ACCESS_WRITE && eqIRAtom(access.address, first.address))
            point_flags |= SITE_WRITES | (statement->tag == Ist_CAS ? SITE_ATOMIC : 0);
    }
}

static IRExpr *outside_private_stack(IRSB *out, IRExpr *address)
{
    IRExpr *start = ir_load(out, Ity_I64, ir_constant((Addr)&private_stack.start));
    IRExpr *size = ir_load(out, Ity_I64, ir_constant((Addr)&private_stack.size));
    return ir_binary(out, Iop_CmpLE64U, size, ir_binary(out, Iop_Sub64, address, start));
}

/* Leaves before the instruction if the guard holds and the helper then says so. */
static void ask(Builder *builder, IRExpr *guard, const HChar *name, void *helper, IRExpr **args)
{
    IRSB *out = builder->out;
    IRTemp leaves = newIRTemp(out->tyenv, Ity_I64);
    IRDirty *call = unsafeIRDirty_1_N(leaves, 0, name, helper, args);
    call->guard = guard;
    addStmtToIRSB(out, IRStmt_Dirty(call));
    /* A call that is not made yields a pattern of bits, which is not 1. */
    builder_leave_if(builder, ir_binary(out, Iop_CmpEQ64, IRExpr_RdTmp(leaves), ir_constant(1)));
}

static void add_exit_point(Builder *builder)
{
    IRExpr *number = ir_bind(builder->out, IRExpr_Get(GUEST_OFFSET(guest_RAX), Ity_I64));
    ask(builder, ir_binary(builder->out, Iop_CmpEQ64, number, ir_constant(__NR_exit_group)),
        "reach_exit", reach_exit, mkIRExprVec_0());
}

static void add_point(Builder *builder, IRExpr *address)
{
    IRSB *out = builder->out;
    Addr pc = block_address(builder->block, builder->index);
    IRExpr *guard = outside_private_stack(out, address);
    if (point_flags & (SITE_ATOMIC | SITE_IN_RUNTIME)) {
        IRExpr **args =
            mkIRExprVec_4(address, ir_constant(pc), ir_constant(point_flags), ir_stack_pointer(out));
        ask(builder, guard, "reach_in_context", reach_in_context, args);
        return;
    }
    Site *site = site_of_instruction(pc, point_flags);
    if (site)
        ask(builder, guard, "reach", reach, mkIRExprVec_2(address, ir_constant((Addr)site)));
}

static void before_statement(Builder *builder, const IRStmt *statement)
{
    if (!points_enabled)
        return;
    MemoryAccess access;
    if (statement->tag == Ist_IMark) {
        if (builder->index == 0)
            block_kind = kind_of_code(builder->block->start);
        find_point(builder->in, statement);
        if (builder->index + 1 == builder->block->count && builder->in->jumpkind == Ijk_Sys_syscall)
            add_exit_point(builder);
    } else if (statement == point && block_kind != CODE_LOADER &&
               ir_memory_access(builder->in, statement, &access)) {
        add_point(builder, access.address);
    }
}

static void end_block(Builder *builder)
{
    if (points_enabled && block_kind == CODE_PROGRAM)
        calls_instrument(builder, sites_note_call);
}

static Bool is_on(void) { return points_enabled; }

const Instrumenter points_instrumenter = {.is_on = is_on,
                                          .before_statement = before_statement,
                                          .end_block = end_block};
