#include "detectors/addresses.h"

#include "control.h"
#include "detectors/hooks.h"
#include "detectors/variables.h"

enum { FRAME_POINTER_OFFSET = -16, MOST_GLOBALS = 64 };

typedef enum {
    NOT_IN_FRAME,
    FRAME_REGISTER, /* the very value of the stack or frame pointer */
    FIXED_IN_FRAME,
    INDEXED_IN_FRAME
} Relation;

/* How a temporary relates to the frame's base, until it gets a tag. */
typedef struct {
    Relation relation;
    Long offset;
} FrameAddress;

static struct {
    const Stretch *stretch; /* NULL unless the block is in a described function */
    Bool has_frame;         /* we know where the function's frame is */
    FrameAddress sp, bp;
    Addr region;
    const HeapBlock *globals[MOST_GLOBALS];
    UInt global_count;
} current;

static Buffer by_temporary;

static Addr pc_at(UInt distance)
{
    return block_address(shadowing.builder->block, shadowing.builder->index + distance);
}

static Bool is_unoptimized(void)
{
    return (current.stretch->function->flags & FUNCTION_UNOPTIMIZED) != 0;
}

static FrameAddress *relation_of(const IRExpr *atom)
{
    static FrameAddress none;
    none = (FrameAddress){NOT_IN_FRAME, 0};
    return atom->tag == Iex_RdTmp ? (FrameAddress *)by_temporary.data + atom->Iex.RdTmp.tmp : &none;
}

static IRExpr *load_at(const void *place)
{
    return ir_load(shadowing.out, Ity_I64, ir_constant((Addr)place));
}

static IRExpr *field_of_top_frame(SizeT offset)
{
    IRExpr *top = binary(Iop_Add64, load_at(&track), ir_constant(offsetof(Track, calls.top)));
    return binary(Iop_Add64, ir_load(shadowing.out, Ity_I64, top), ir_constant(offset));
}

/* The block does not run. It has itself discarded, and the replay stops for Python to answer. */
static void ask_for_description(Addr pc)
{
    detect_status.undescribed = pc;
    control_request_stop(STOP_LIMIT);
    ir_put(shadowing.out, GUEST_OFFSET(guest_CMSTART), ir_constant(pc));
    ir_put(shadowing.out, GUEST_OFFSET(guest_CMLEN), ir_constant(1));
    builder_leave_if(shadowing.builder, nonzero(load_at(&track)));
}

/* A coroutine's first function is entered without a call. */
static void entered_without_call(Addr sp) { frames_call(sp, *(const Addr *)sp); }

static void instrument_entry(void)
{
    IRSB *out = shadowing.out;
    IRExpr *sp = ir_stack_pointer(out);
    ir_call(out, binary(Iop_CmpNE64, sp, load_at(&frames_top_slot)), "entered_without_call",
            entered_without_call, mkIRExprVec_1(sp));
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, field_of_top_frame(offsetof(CallFrame, function)),
                                    ir_constant((Addr)current.stretch->function)));
}

/* A block is translated just before it first runs, and its registers lie alike in every call. */
static void begin_block(Addr pc)
{
    VG_(memset)(&current, 0, sizeof current);
    if (!tracking(TRACK_VARIABLES) || !code_is(pc, CODE_DESCRIBED))
        return;
    const Stretch *stretch = layouts_stretch_at(pc);
    if (!stretch)
        ask_for_description(pc);
    if (!stretch || !stretch->function)
        return;
    current.stretch = stretch;
    by_temporary.size = 0;
    buffer_grow(&by_temporary, shadowing.builder->in->tyenv->types_used * sizeof(FrameAddress));
    if (!stretch->function->variable_count && !is_unoptimized())
        return;

    ThreadId tid = VG_(get_running_tid)();
    Addr sp = VG_(get_SP)(tid), bp;
    VG_(get_shadow_regs_area)(tid, (UChar *)&bp, 0, GUEST_OFFSET(guest_RBP), sizeof bp);
    Bool is_entry = pc == stretch->function->entry;
    if (is_entry)
        instrument_entry();
    current.has_frame = is_entry || track->calls.top->function == stretch->function;
    Addr base = (is_entry ? sp : track->calls.top->slot) + sizeof(Addr);
    current.sp = (FrameAddress){FRAME_REGISTER, sp - base};
    if (bp == base + FRAME_POINTER_OFFSET)
        current.bp = (FrameAddress){FRAME_REGISTER, FRAME_POINTER_OFFSET};
}

/* Where the last scope started or ended, up to here. 0 if the function has no scopes. */
static Addr region_at(Addr pc)
{
    const Stretch *stretch = current.stretch;
    const ScopeRange *ranges = stretch->ranges + stretch->function->first_range;
    Addr region = stretch->function->range_count ? stretch->start : 0;
    for (ULong i = 0; i < stretch->function->range_count; i++) {
        Addr edge = ranges[i].end <= pc ? ranges[i].end : ranges[i].start;
        region = edge <= pc ? max_of(region, edge) : region;
    }
    return region;
}

void addresses_before_instruction(void)
{
    if (shadowing.builder->index == 0)
        begin_block(pc_at(0));
    if (!current.has_frame || region_at(pc_at(0)) == current.region)
        return;
    current.region = region_at(pc_at(0));
    IRExpr *known = ir_load(shadowing.out, Ity_I64, field_of_top_frame(offsetof(CallFrame, region)));
    IRExpr *change = binary(Iop_Xor64, known, ir_constant(current.region));
    ir_call(shadowing.out, nonzero(choice(nonzero(known), change, known)), "variables_enter_region",
            variables_enter_region,
            mkIRExprVec_2(ir_constant((Addr)current.stretch), ir_constant(current.region)));
}

/* `is_accessed` says that the value is only used to reach memory, and so is never subtracted. */
static IRExpr *tag_of_local(FrameAddress address, Bool is_accessed)
{
    const Stretch *stretch = current.stretch;
    LocalSite found = {.stretch = stretch, .offset = address.offset, .pc = pc_at(0),
                       .region = current.region, .is_indexed = address.relation == INDEXED_IN_FRAME};
    for (ULong i = 0; i < stretch->function->variable_count && !found.spec; i++) {
        const VariableSpec *each = &stretch->variables[i];
        SizeT reach = is_unoptimized() || is_accessed ? max_of(each->size, 1) : 1;
        if (address.offset - each->offset >= reach || layouts_has_variable_length(each))
            continue;
        found.is_cleanup = !layouts_is_in_scope(stretch, each, found.pc);
        found.spec = found.is_cleanup ? NULL : each;
    }
    if (found.spec)
        found.offset = found.spec->offset;
    else if (!is_unoptimized() || address.relation != FIXED_IN_FRAME ||
             address.offset >= FRAME_POINTER_OFFSET)
        return NULL;
    LocalSite *site = VG_(memcpy)(VG_(perm_malloc)(sizeof found, 8), &found, sizeof found);
    ir_call(shadowing.out, binary(Iop_CmpNE64, load_at(&site->epoch), load_at(&frames_epoch)),
            "variables_take", variables_take, mkIRExprVec_1(ir_constant((Addr)site)));
    return load_at(&site->tag);
}

/* Unoptimised code loads the address of a variable-length array from one place in its frame. */
static void tag_array(IRTemp loaded, FrameAddress from)
{
    const Stretch *stretch = current.stretch;
    for (ULong i = 0; from.relation == FIXED_IN_FRAME && i < stretch->function->variable_count; i++) {
        const VariableSpec *each = &stretch->variables[i];
        if (!layouts_has_variable_length(each) || (Long)each->offset != from.offset ||
            !layouts_is_in_scope(stretch, each, pc_at(0)))
            continue;
        LocalSite *site = VG_(perm_malloc)(sizeof *site, 8);
        *site = (LocalSite){.stretch = stretch, .spec = each, .pc = pc_at(0), .region = current.region};
        IRExpr *start = IRExpr_RdTmp(loaded);
        temporary_of(start)->tag =
            ir_call_for_result(shadowing.out, "variables_take_array", variables_take_array,
                               mkIRExprVec_2(ir_constant((Addr)site), start));
    }
}

static Bool instruction_holds(UInt number)
{
    for (Addr at = pc_at(0) + 1; at + sizeof number <= pc_at(1); at++)
        if (VG_(memcmp)((const void *)at, &number, sizeof number) == 0)
            return True;
    return False;
}

IRExpr *addresses_tag_of_constant(ULong value)
{
    for (UInt i = current.global_count; i-- > 0;)
        if (value - current.globals[i]->start < current.globals[i]->size)
            return ir_constant(current.globals[i]->tag);
    return NULL;
}

/* A number may happen to equal an address. So it must come from this instruction, as one does. */
static void take_global(ULong value)
{
    Bool is_absolute = (current.stretch->function->flags & FUNCTION_AT_FIXED_ADDRESS) != 0;
    if (!instruction_holds(value - pc_at(1)) && !(is_absolute && instruction_holds(value)))
        return;
    HeapBlock *global = layouts_global_at(value);
    if (!global || (value != global->start && !is_unoptimized()) ||
        current.global_count == MOST_GLOBALS)
        return;
    current.globals[current.global_count++] = global;
    addStmtToIRSB(shadowing.out,
                  IRStmt_Store(Iend_LE, ir_constant((Addr)&global->taken_at), ir_constant(pc_at(0))));
}

static void take(const IRExpr *atom, Bool is_accessed)
{
    ULong constant;
    FrameAddress *address = relation_of(atom);
    if (type_of(atom) == Ity_I64 && is_constant(atom, &constant) && !is_accessed)
        take_global(constant);
    if (!address->relation || (is_accessed && address->relation != INDEXED_IN_FRAME))
        return;
    IRExpr *tag = tag_of_local(*address, is_accessed);
    if (!tag)
        return;
    Temporary *temporary = temporary_of(atom);
    temporary->tag = temporary->tag ? binary(Iop_Add64, temporary->tag, tag) : tag;
    if (address->relation != FRAME_REGISTER)
        address->relation = NOT_IN_FRAME;
}

static void put(Int offset, const IRExpr *value)
{
    FrameAddress *address = relation_of(value);
    Bool is_fixed = address->relation == FIXED_IN_FRAME || address->relation == FRAME_REGISTER;
    Bool is_sp = offset == GUEST_OFFSET(guest_RSP), is_bp = offset == GUEST_OFFSET(guest_RBP);
    if (is_sp || (is_bp && is_fixed && address->offset == FRAME_POINTER_OFFSET)) {
        address->relation = is_fixed ? FRAME_REGISTER : NOT_IN_FRAME;
        *(is_sp ? &current.sp : &current.bp) = *address;
    } else if (guest_word_at(offset) >= 0 && guest_word_at(offset) < REG_RIP) {
        if (is_bp)
            current.bp.relation = NOT_IN_FRAME;
        take(value, False);
    }
}

void addresses_before_statement(const IRStmt *statement)
{
    if (!current.stretch)
        return;
    MemoryAccess access;
    if (ir_memory_access(shadowing.builder->in, statement, &access))
        take(access.address, True);
    const IRExpr *value = statement->tag == Ist_WrTmp ? statement->Ist.WrTmp.data : NULL;
    if (statement->tag == Ist_Put) {
        put(statement->Ist.Put.offset, statement->Ist.Put.data);
    } else if (statement->tag == Ist_Store) {
        take(statement->Ist.Store.data, False);
    } else if (value && value->tag == Iex_Binop) {
        const IRExpr *right = value->Iex.Binop.arg2;
        IROp op = value->Iex.Binop.op;
        if (op == Iop_Sub64 || (op == Iop_Add64 && right->tag == Iex_Const))
            take(right, False);
    }
}

static FrameAddress relation_of_sum(const IRExpr *sum)
{
    FrameAddress left = *relation_of(sum->Iex.Binop.arg1), right = *relation_of(sum->Iex.Binop.arg2);
    Bool adds = sum->Iex.Binop.op == Iop_Add64;
    ULong constant;
    if (left.relation && is_constant(sum->Iex.Binop.arg2, &constant))
        return (FrameAddress){max_of(left.relation, FIXED_IN_FRAME),
                              left.offset + (adds ? constant : -constant)};
    if (!adds || !left.relation == !right.relation)
        return (FrameAddress){NOT_IN_FRAME, 0};
    /* Unoptimised code may add a part of the variable's offset to the index first. */
    Long part = 0;
    if (right.relation && is_unoptimized())
        split_offset(sum->Iex.Binop.arg1, &part);
    return (FrameAddress){INDEXED_IN_FRAME, left.relation ? left.offset : right.offset + part};
}

static FrameAddress relation_of_value(const IRExpr *value)
{
    if (value->tag == Iex_RdTmp)
        return *relation_of(value);
    if (value->tag == Iex_Binop &&
        (value->Iex.Binop.op == Iop_Add64 || value->Iex.Binop.op == Iop_Sub64))
        return relation_of_sum(value);
    Int offset = value->tag == Iex_Get && value->Iex.Get.ty == Ity_I64 ? value->Iex.Get.offset : 0;
    return offset == GUEST_OFFSET(guest_RSP)   ? current.sp
           : offset == GUEST_OFFSET(guest_RBP) ? current.bp
                                               : (FrameAddress){NOT_IN_FRAME, 0};
}

/* The stack pointer also reaches all other variables, so it keeps no tag beyond one statement. */
static void untag_frame_register(const IRExpr *atom)
{
    if (relation_of(atom)->relation == FRAME_REGISTER)
        temporary_of(atom)->tag = NULL;
}

void addresses_after_statement(const IRStmt *statement)
{
    if (!current.has_frame)
        return;
    if (statement->tag == Ist_Put) {
        untag_frame_register(statement->Ist.Put.data);
    } else if (statement->tag == Ist_Store) {
        untag_frame_register(statement->Ist.Store.data);
    } else if (statement->tag == Ist_WrTmp) {
        const IRExpr *value = statement->Ist.WrTmp.data;
        if (value->tag == Iex_Binop)
            untag_frame_register(value->Iex.Binop.arg2);
        else if (value->tag == Iex_Load && value->Iex.Load.ty == Ity_I64)
            tag_array(statement->Ist.WrTmp.tmp, *relation_of(value->Iex.Load.addr));
        ((FrameAddress *)by_temporary.data)[statement->Ist.WrTmp.tmp] = relation_of_value(value);
    }
}
