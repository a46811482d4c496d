/* Runs one instruction's intermediate code over Lanes. */
#include "float/operations.h"
#include "guest.h"
#include "ir.h"
#include "slicing/decoding.h"

enum { NO_ITEM = -1, NOT_AN_INDEX = -1000, MAX_ACCESS = 512 };

static struct {
    const IRSB *code;
    const TracedInstruction *traced;
    Byte **temps;
    Int *x87_indexes; /* for a temporary that is the x87 top plus a constant */
    Int turn;
    UInt next_access;
    IRTemp choices[MAX_ITEMS];
    UInt choice_count;
    Bool choices_match;
    Byte repeating; /* what a `rep` depends on for running at all */
    Byte stored;    /* VEX uses the stack as scratch space, so a load may follow a store */
    Bool has_stored;
    Bool shuffling;
    OutputList list;
} run;

static UInt width_of(IRType type) { return type == Ity_I1 ? 1 : sizeofIRType(type); }

static void atom(Lanes *value, const IRExpr *expression)
{
    if (expression->tag == Iex_Const) {
        lanes_of_constant(value, expression->Iex.Const.con);
    } else if (expression->tag == Iex_RdTmp) {
        value->width = width_of(typeOfIRExpr(run.code->tyenv, expression));
        copy_bytes(value->bytes, run.temps[expression->Iex.RdTmp.tmp], value->width * sizeof(Byte));
    } else {
        value->width = 0;
    }
}

static void absorb_atom(Byte *byte, const IRExpr *expression, UChar step)
{
    Lanes value;
    atom(&value, expression);
    byte_absorb(byte, value.bytes, value.width, step);
}

static void define(IRTemp temp, const Byte *bytes)
{
    SizeT size = width_of(typeOfIRTemp(run.code->tyenv, temp)) * sizeof(Byte);
    run.temps[temp] = VG_(malloc)("lanes", size);
    copy_bytes(run.temps[temp], bytes, size);
}

/* The traced block lacks an access only where VEX has shown that it does not matter. */
static Int match_access(UChar kind, UInt size)
{
    UInt i = run.next_access;
    while (i < run.traced->item_count && run.traced->items[i] == ITEM_CHOICE)
        i++;
    if (i == run.traced->item_count || run.traced->items[i] != access_item(kind, size))
        return NO_ITEM;
    run.next_access = i + 1;
    return i;
}

static Int choice_number(const IRExpr *condition)
{
    if (condition->tag != Iex_RdTmp)
        return NO_ITEM;
    for (UInt i = 0; i < run.choice_count; i++)
        if (run.choices[i] == condition->Iex.RdTmp.tmp)
            return i;
    if (run.choice_count == MAX_ITEMS)
        return NO_ITEM;
    run.choices[run.choice_count] = condition->Iex.RdTmp.tmp;
    return run.choice_count++;
}

static void count_choices(void)
{
    for (Int i = 0; i < run.code->stmts_used; i++) {
        const IRStmt *statement = run.code->stmts[i];
        if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_ITE)
            choice_number(statement->Ist.WrTmp.data->Iex.ITE.cond);
    }
    UInt traced = 0;
    for (UInt i = 0; i < run.traced->item_count; i++)
        traced += run.traced->items[i] == ITEM_CHOICE;
    run.choices_match = traced == run.choice_count;
}

static Int match_choice(const IRExpr *condition)
{
    Int number = run.choices_match ? choice_number(condition) : NO_ITEM;
    for (UInt i = 0; number != NO_ITEM && i < run.traced->item_count; i++)
        if (run.traced->items[i] == ITEM_CHOICE && number-- == 0)
            return i;
    return NO_ITEM;
}

static void absorb_when(Byte *byte, const Byte *arm, Int item, Bool is_set)
{
    Byte guarded = *arm;
    for (UInt i = 0; item != NO_ITEM && i < guarded.count; i++)
        if (!guarded.from[i].condition)
            guarded.from[i].condition = condition_of(item, is_set);
    byte_absorb(byte, &guarded, 1, STEP_COPY);
}

/* `value` holds the first arm. Without an item to tell which was taken, both count. */
static void choose(Lanes *value, const IRExpr *otherwise, const IRExpr *condition, Int item)
{
    Lanes other;
    atom(&other, otherwise);
    for (UInt i = 0; i < value->width; i++) {
        Byte byte = {0};
        absorb_when(&byte, &value->bytes[i], item, True);
        absorb_when(&byte, &other.bytes[i], item, False);
        absorb_atom(&byte, condition, STEP_CONTROL);
        value->bytes[i] = byte;
    }
}

static Int load(Lanes *value, const IRExpr *address)
{
    Int item = match_access(ITEM_READ, value->width);
    Byte addressing = {0};
    absorb_atom(&addressing, address, run.has_stored ? STEP_COMPUTE : STEP_ADDRESS);
    for (UInt i = 0; i < value->width; i++) {
        Byte *byte = &value->bytes[i];
        if (run.has_stored)
            byte_absorb(byte, &run.stored, 1, STEP_COMPUTE);
        else if (item != NO_ITEM)
            byte_add(byte, (Operand){.offset = i, .size = 1, .item = item});
        byte_absorb(byte, &addressing, 1, STEP_COPY);
    }
    return item;
}

static void store_bytes(const IRExpr *address, Byte *bytes, UInt size, const IRExpr *guard)
{
    Int item = match_access(ITEM_WRITE, size);
    Byte reasons = run.repeating;
    absorb_atom(&reasons, address, STEP_ADDRESS);
    if (guard)
        absorb_atom(&reasons, guard, STEP_CONTROL);
    if (size <= CELL && !guard) {
        byte_absorb(&run.stored, bytes, size, STEP_COMPUTE);
        run.has_stored = True;
    }
    for (Byte *byte = bytes; byte < bytes + size; byte++)
        byte_absorb(byte, &reasons, 1, STEP_COPY);
    if (item != NO_ITEM)
        outputs_add(&run.list, (Operand){.size = size, .item = item}, bytes);
}

static void store(const IRExpr *address, const IRExpr *data, const IRExpr *guard)
{
    Lanes value;
    atom(&value, data);
    store_bytes(address, value.bytes, value.width, guard);
}

static void operate(Lanes *value, IROp op, IRExpr *const *operands, UInt count)
{
    static Lanes args[4];
    for (UInt i = 0; i < count; i++)
        atom(&args[i], operands[i]);
    lanes_apply(value, op, args, count, run.shuffling);
}

/* A helper that reads the flags is given them all, though most conditions look at few. */
static void narrow_flags(Byte *byte, const IRExpr *call)
{
    enum { BELOW = 1, BELOW_OR_EQUAL = 3 }; /* halves of the condition's number */
    const HChar *name = call->Iex.CCall.cee->name;
    const IRExpr *first = call->Iex.CCall.args[0];
    Int condition = BELOW_OR_EQUAL;
    if (VG_STREQ(name, "amd64g_calculate_rflags_c"))
        condition = BELOW;
    else if (VG_STREQ(name, "amd64g_calculate_condition") && first->tag == Iex_Const)
        condition = first->Iex.Const.con->Ico.U64 / 2;
    for (Operand *each = byte->from; each < byte->from + byte->count; each++) {
        if (each->item == REGISTER_ITEM && each->offset == PLACE_CARRY &&
            condition != BELOW_OR_EQUAL) {
            each->offset = condition == BELOW ? PLACE_CARRY : PLACE_FLAGS;
            each->size = 1;
        }
    }
}

static Int x87_index(const IRExpr *value)
{
    if (value->tag == Iex_RdTmp)
        return run.x87_indexes[value->Iex.RdTmp.tmp];
    if (value->tag == Iex_Get)
        return value->Iex.Get.offset == GUEST_OFFSET(guest_FTOP) ? 0 : NOT_AN_INDEX;
    if (value->tag != Iex_Binop || value->Iex.Binop.arg2->tag != Iex_Const ||
        (value->Iex.Binop.op != Iop_Add32 && value->Iex.Binop.op != Iop_Sub32))
        return NOT_AN_INDEX;
    Int base = x87_index(value->Iex.Binop.arg1);
    Int amount = value->Iex.Binop.arg2->Iex.Const.con->Ico.U32;
    return base == NOT_AN_INDEX ? base
                                : base + (value->Iex.Binop.op == Iop_Add32 ? amount : -amount);
}

static Bool is_x87_array(const IRRegArray *array)
{
    return array->base == GUEST_OFFSET(guest_FPREG);
}

static void evaluate(Lanes *value, const IRExpr *e)
{
    switch (e->tag) {
    case Iex_Get:
        registers_get(value, e->Iex.Get.offset);
        break;
    case Iex_GetI:
        if (is_x87_array(e->Iex.GetI.descr))
            registers_get_x87(value, x87_index(e->Iex.GetI.ix) + e->Iex.GetI.bias);
        break;
    case Iex_Load:
        load(value, e->Iex.Load.addr);
        break;
    case Iex_Unop:
    case Iex_Binop:
    case Iex_Triop:
    case Iex_Qop: {
        IROp op;
        IRExpr *operands[4];
        UInt count = ir_operands(e, &op, operands);
        operate(value, op, operands, count);
        break;
    }
    case Iex_ITE:
        atom(value, e->Iex.ITE.iftrue);
        choose(value, e->Iex.ITE.iffalse, e->Iex.ITE.cond, match_choice(e->Iex.ITE.cond));
        break;
    case Iex_CCall:
        for (IRExpr **arg = e->Iex.CCall.args; *arg; arg++)
            absorb_atom(&value->bytes[0], *arg, STEP_COMPUTE);
        narrow_flags(&value->bytes[0], e);
        for (UInt i = 1; i < value->width; i++)
            value->bytes[i] = value->bytes[0];
        break;
    default:
        atom(value, e);
    }
}

static void load_guarded(const IRLoadG *details)
{
    IRType widened, loaded;
    typeOfIRLoadGOp(details->cvt, &widened, &loaded);
    Lanes value;
    lanes_clear(&value, width_of(widened));
    value.width = width_of(loaded);
    Int item = load(&value, details->addr);
    value.width = width_of(widened);
    choose(&value, details->alt, details->guard, item);
    define(details->dst, value.bytes);
}

static void swap(const IRCAS *details)
{
    Lanes old, data, high;
    atom(&data, details->dataLo);
    UInt half = data.width;
    lanes_clear(&old, details->dataHi ? 2 * half : half);
    load(&old, details->addr);
    define(details->oldLo, old.bytes);
    if (details->dataHi) {
        define(details->oldHi, old.bytes + half);
        atom(&high, details->dataHi);
        copy_bytes(data.bytes + half, high.bytes, half * sizeof(Byte));
    }
    store_bytes(details->addr, data.bytes, old.width, NULL);
}

/* Everything that a helper writes depends on everything that it reads. */
static void call_helper(const IRDirty *call)
{
    static Byte results[MAX_ACCESS];
    /* rdtsc, rdrand and their kin. Others, as for AES or string comparison, only compute. */
    Bool asks = VG_(strstr)(call->cee->name, "_CPUID") || VG_(strstr)(call->cee->name, "_RD") ||
                float_reports_state(call->cee);
    Byte summary = {.end = asks ? END_PROCESSOR : END_COMPUTED};
    for (IRExpr **arg = call->args; *arg; arg++)
        absorb_atom(&summary, *arg, call->mFx == Ifx_None ? STEP_COMPUTE : STEP_ADDRESS);
    if (call->mFx == Ifx_Write && !call->nFxState) /* the last argument is the value */
        for (IRExpr **arg = call->args + 1; *arg; arg++)
            absorb_atom(&summary, *arg, STEP_COMPUTE);
    for (Int i = 0; i < call->nFxState; i++)
        for (UInt n = 0; call->fxState[i].fx != Ifx_Write && n <= call->fxState[i].nRepeats; n++)
            registers_absorb(&summary, call->fxState[i].offset + n * call->fxState[i].repeatLen,
                             call->fxState[i].size);
    if (call->mFx == Ifx_Read || call->mFx == Ifx_Modify) {
        Int item = match_access(ITEM_READ, call->mSize);
        if (item != NO_ITEM)
            byte_add(&summary, (Operand){0, call->mSize, item, STEP_COMPUTE, 0, False});
    }
    for (Int i = 0; i < call->nFxState; i++)
        for (UInt n = 0; call->fxState[i].fx != Ifx_Read && n <= call->fxState[i].nRepeats; n++)
            registers_overwrite(call->fxState[i].offset + n * call->fxState[i].repeatLen,
                                call->fxState[i].size, &summary, call->guard->tag != Iex_Const);
    tl_assert(call->mSize <= MAX_ACCESS);
    for (UInt i = 0; i < max_of(call->mSize, MAX_WIDTH); i++)
        results[i] = summary;
    if (call->tmp != IRTemp_INVALID)
        define(call->tmp, results);
    if (call->mFx == Ifx_Write || call->mFx == Ifx_Modify)
        store_bytes(call->mAddr, results, call->mSize, call->guard);
}

static void execute(const IRStmt *statement)
{
    Lanes value;
    switch (statement->tag) {
    case Ist_WrTmp: {
        IRTemp temp = statement->Ist.WrTmp.tmp;
        lanes_clear(&value, width_of(typeOfIRTemp(run.code->tyenv, temp)));
        evaluate(&value, statement->Ist.WrTmp.data);
        define(temp, value.bytes);
        run.x87_indexes[temp] = x87_index(statement->Ist.WrTmp.data);
        break;
    }
    case Ist_Put:
        atom(&value, statement->Ist.Put.data);
        for (UInt i = 0; run.repeating.count && i < value.width; i++)
            byte_absorb(&value.bytes[i], &run.repeating, 1, STEP_COPY);
        registers_put(statement->Ist.Put.offset, &value);
        if (statement->Ist.Put.offset == GUEST_OFFSET(guest_FTOP))
            run.turn = x87_index(statement->Ist.Put.data);
        break;
    case Ist_PutI: {
        const IRPutI *put = statement->Ist.PutI.details;
        atom(&value, put->data);
        if (is_x87_array(put->descr))
            registers_put_x87(x87_index(put->ix) + put->bias, &value);
        break;
    }
    case Ist_Store:
        store(statement->Ist.Store.addr, statement->Ist.Store.data, NULL);
        break;
    case Ist_StoreG: {
        const IRStoreG *details = statement->Ist.StoreG.details;
        store(details->addr, details->data, details->guard);
        break;
    }
    case Ist_LoadG:
        load_guarded(statement->Ist.LoadG.details);
        break;
    case Ist_CAS:
        swap(statement->Ist.CAS.details);
        break;
    case Ist_Dirty:
        call_helper(statement->Ist.Dirty.details);
        break;
    default:
        break;
    }
}

static const UChar *opcode_of(const UChar *code, Bool *has_repeat)
{
    for (;; code++) {
        if (*code == 0xf2 || *code == 0xf3)
            *has_repeat = True;
        else if ((*code & 0xf0) != 0x40 && (*code & 0xfc) != 0x64 && (*code & 0xe7) != 0x26)
            return code;
    }
}

/* Returns whether it is a conditional jump. */
static Bool read_opcode(Effects *effects, const TracedInstruction *traced)
{
    Bool has_repeat = False;
    const UChar *op = opcode_of(traced->code, &has_repeat);
    effects->repeats = has_repeat && *op >= 0xa4 && *op <= 0xaf;
    Bool is_near = op[0] == 0x0f && (op[1] & 0xf0) == 0x80;
    if (!is_near && (*op & 0xf0) != 0x70)
        return (*op & 0xfc) == 0xe0;
    UInt condition = op[is_near] & 0xf;
    effects->equal_when = condition == 4 ? 2 : condition == 5 ? 1 : 0;
    return True;
}

static Transfer transfer_of(Bool branches)
{
    switch (run.code->jumpkind) {
    case Ijk_Call:
        return CALLS;
    case Ijk_Ret:
        return RETURNS;
    case Ijk_Sys_syscall:
        return CALLS_SYSTEM;
    default:
        return branches ? BRANCHES : run.code->next->tag == Iex_Const ? GOES_ON : JUMPS;
    }
}

static Bool spills(const Product *output)
{
    const Operand *to = &output->to, *from = output->operands;
    if (to->size != CELL || !output->operand_count || from->step != STEP_COPY || from->condition ||
        (to->item == REGISTER_ITEM) == (from->item == REGISTER_ITEM))
        return False;
    for (UInt i = 1; i < output->operand_count; i++)
        if (from[i].item != REGISTER_ITEM || from[i].offset != PLACE_RBP)
            return False;
    return is_callee_saved(to->item == REGISTER_ITEM ? to->offset : from->offset);
}

static void keep_outputs(Effects *effects)
{
    Bool sets_frame = VG_(memcmp)(run.traced->code, "\x48\x89\xe5", 3) == 0 ||
                      VG_(memcmp)(run.traced->code, "\x48\x8b\xec", 3) == 0;
    effects->output_count = run.list.count;
    effects->outputs = run.list.outputs;
    for (UInt i = 0; i < run.list.count; i++) {
        Product *output = &effects->outputs[i];
        if (sets_frame)
            output->role = ROLE_SILENT;
        else if (spills(output))
            output->role = ROLE_SPILL;
    }
}

void effects_decode(Effects *effects, Addr pc, const TracedInstruction *traced)
{
    const IRSB *code = translate_alone(pc, traced);
    VG_(memset)(&run, 0, offsetof(__typeof__(run), list));
    run.list.count = 0;
    run.code = code;
    run.traced = traced;
    run.temps = VG_(calloc)("temps", code->tyenv->types_used + 1, sizeof *run.temps);
    run.x87_indexes = VG_(calloc)("temps", code->tyenv->types_used + 1, sizeof(Int));
    run.shuffling = uses_vectors(code);
    registers_reset();
    count_choices();

    *effects = (Effects){0};
    Bool branches = read_opcode(effects, traced);
    Byte decision = {0};
    for (Int i = 0; i < code->stmts_used; i++) {
        const IRStmt *statement = code->stmts[i];
        if (statement->tag != Ist_Exit)
            execute(statement);
        else if (branches)
            absorb_atom(&decision, statement->Ist.Exit.guard, STEP_COMPUTE);
        else if (effects->repeats && !run.next_access)
            absorb_atom(&run.repeating, statement->Ist.Exit.guard, STEP_CONTROL);
    }
    effects->transfer = transfer_of(branches);
    absorb_atom(&decision, code->next, STEP_COMPUTE);
    effects->decision = output_of((Operand){.size = 1}, &decision, &decision);
    effects->slot_item = effects->transfer == CALLS ? traced->item_count - 1 : 0;
    if (effects->transfer == CALLS_SYSTEM)
        registers_overwrite(GUEST_OFFSET(guest_RAX), 8, &(Byte){.end = END_SYSCALL}, False);
    registers_add_outputs(&run.list, run.turn == NOT_AN_INDEX ? 0 : run.turn);
    keep_outputs(effects);

    for (Int i = 0; i < code->tyenv->types_used; i++)
        VG_(free)(run.temps[i]);
    VG_(free)(run.temps);
    VG_(free)(run.x87_indexes);
}
