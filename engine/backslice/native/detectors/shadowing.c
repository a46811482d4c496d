#include "detectors/shadowing.h"

#include "detectors/addresses.h"

Shadowing shadowing;

Temporary *temporary_of(const IRExpr *atom)
{
    return atom->tag == Iex_RdTmp ? &shadowing.temporaries[atom->Iex.RdTmp.tmp] : NULL;
}

IRExpr *undefined_of(const IRExpr *atom)
{
    return temporary_of(atom) ? temporary_of(atom)->undefined : NULL;
}

IRExpr *tag_of(const IRExpr *atom)
{
    if (atom->tag == Iex_Const && atom->Iex.Const.con->tag == Ico_U64)
        return addresses_tag_of_constant(atom->Iex.Const.con->Ico.U64);
    return temporary_of(atom) ? temporary_of(atom)->tag : NULL;
}

const IRExpr *split_offset(const IRExpr *atom, Long *offset)
{
    for (*offset = 0; temporary_of(atom) && temporary_of(atom)->definition;) {
        const IRExpr *sum = temporary_of(atom)->definition;
        ULong constant;
        if (sum->tag == Iex_RdTmp) {
            atom = sum;
            continue;
        }
        if (sum->tag != Iex_Binop || !is_constant(sum->Iex.Binop.arg2, &constant) ||
            (sum->Iex.Binop.op != Iop_Add64 && sum->Iex.Binop.op != Iop_Sub64))
            break;
        *offset += sum->Iex.Binop.op == Iop_Add64 ? constant : -constant;
        atom = sum->Iex.Binop.arg1;
    }
    return atom;
}

static Bool is_general(Int offset)
{
    return guest_word_at(offset) >= 0 && guest_word_at(offset) != REG_RSP;
}

static Bool can_hold_pointer(Int offset)
{
    return is_general(offset) ||
           (offset >= GUEST_OFFSET(guest_YMM0) && offset < GUEST_OFFSET(guest_FTOP));
}

/* All else, the x87 stack too, counts as defined. */
static Bool can_be_undefined(Int offset)
{
    return can_hold_pointer(offset) || offset == GUEST_OFFSET(guest_CC_DEP1) ||
           offset == GUEST_OFFSET(guest_CC_DEP2);
}

static Bool is_frame_pointer(Int offset) { return offset / 8 == GUEST_OFFSET(guest_RBP) / 8; }
static Bool fits_pointer(IRType type) { return type == Ity_I64 || is_vector(type); }
static IRType plain_type(IRType type) { return type_of(stored_form(NULL, type)); }

static IRExpr *get(Int offset, IRType type)
{
    return widened(ir_bind(shadowing.out, IRExpr_Get(offset, plain_type(type))));
}

static Bool addresses_by_frame_pointer(const IRSB *code)
{
    for (Int i = 0; i < code->stmts_used; i++) {
        const IRStmt *statement = code->stmts[i];
        if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Get &&
            is_frame_pointer(statement->Ist.WrTmp.data->Iex.Get.offset))
            return True;
    }
    return False;
}

/* Unoptimised code reaches every local through RBP, which then has no shadows and needs no checks.
   Where that is so as a block is translated, the block only makes sure of it at its top. If it is
   ever wrong, it has itself discarded, and is then translated without the assumption. */
static void assume_plain_frame_pointer(Builder *builder)
{
    enum { REG_RBP = 6 };
    if (register_undefined(REG_RBP) || register_tag(REG_RBP) ||
        !addresses_by_frame_pointer(builder->in))
        return;
    Int offset = GUEST_OFFSET(guest_RBP);
    IRExpr *shadows =
        either(get(UNDEFINED_REGISTERS + offset, Ity_I64), get(TAG_REGISTERS + offset, Ity_I64));
    ir_put(builder->out, GUEST_OFFSET(guest_CMSTART), ir_constant(builder->block->start));
    ir_put(builder->out, GUEST_OFFSET(guest_CMLEN), unary(Iop_1Uto64, nonzero(shadows)));
    builder_leave_if(builder, nonzero(shadows));
    shadowing.plain_frame_pointer = True;
}

void shadowing_begin(Builder *builder)
{
    if (shadowing.temporaries)
        VG_(free)(shadowing.temporaries);
    SizeT count = builder->in->tyenv->types_used + 1;
    shadowing = (Shadowing){builder, builder->out,
                            VG_(calloc)("temporaries", count, sizeof(Temporary)), False};
    if (tracking(TRACK_PROVENANCE | TRACK_DEFINEDNESS) && !tracking(TRACK_EVERY_OTHER_ACCESS))
        assume_plain_frame_pointer(builder);
}

static IRExpr *in_shadow(IRExpr *address, Addr shadow)
{
    return binary(Iop_Add64, address, ir_constant(shadow));
}

static void load(Temporary *target, IRExpr *address, IRType type)
{
    IRSB *out = shadowing.out;
    if (tracking(TRACK_DEFINEDNESS))
        target->undefined =
            widened(ir_load(out, plain_type(type), in_shadow(address, UNDEFINED_SHADOW)));
    if (tracking(TRACK_PROVENANCE) && fits_pointer(type))
        target->tag = ir_load(out, type, in_shadow(address, TAG_SHADOW));
}

static void store_shadow(IRExpr *address, Addr shadow, IRExpr *value, IRExpr *guard)
{
    IRExpr *place = in_shadow(address, shadow);
    if (guard) { /* VEX has no guarded store for every type */
        static ULong scratch[4];
        place = choice(guard, place, ir_constant((Addr)scratch));
    }
    addStmtToIRSB(shadowing.out, IRStmt_Store(Iend_LE, place, value));
}

static void store(IRExpr *address, const IRExpr *value, IRExpr *guard)
{
    IRType type = type_of(value);
    if (tracking(TRACK_DEFINEDNESS))
        store_shadow(address, UNDEFINED_SHADOW, stored_form(undefined_of(value), type), guard);
    if (tags_in_memory())
        store_shadow(address, TAG_SHADOW, stored_form(tag_of(value), type), guard);
}

static void put(Int offset, const IRExpr *value)
{
    IRType type = type_of(value);
    shadowing.plain_frame_pointer &= !is_frame_pointer(offset);
    if (tracking(TRACK_DEFINEDNESS) && can_be_undefined(offset))
        ir_put(shadowing.out, UNDEFINED_REGISTERS + offset, stored_form(undefined_of(value), type));
    if (!tracking(TRACK_PROVENANCE) || !can_hold_pointer(offset))
        return;
    if (fits_pointer(type))
        ir_put(shadowing.out, TAG_REGISTERS + offset, stored_form(tag_of(value), type));
    else
        ir_put(shadowing.out, TAG_REGISTERS + VG_ROUNDDN(offset, 8), ir_constant(0));
}

static void assign(IRTemp number, IRExpr *value)
{
    Temporary *target = &shadowing.temporaries[number];
    *target = (Temporary){.definition = value, .instruction = shadowing.builder->index};
    IRType type = type_of(value);
    switch (value->tag) {
    case Iex_Get: {
        Int offset = value->Iex.Get.offset;
        if (shadowing.plain_frame_pointer && is_frame_pointer(offset))
            break;
        if (tracking(TRACK_DEFINEDNESS) && can_be_undefined(offset))
            target->undefined = get(UNDEFINED_REGISTERS + offset, type);
        if (tracking(TRACK_PROVENANCE) && can_hold_pointer(offset) && fits_pointer(type))
            target->tag = get(TAG_REGISTERS + offset, type);
        break;
    }
    case Iex_Load:
        load(target, value->Iex.Load.addr, type);
        break;
    case Iex_Const:
    case Iex_RdTmp:
        target->undefined = undefined_of(value);
        target->tag = tag_of(value);
        break;
    case Iex_GetI:
        break;
    default:
        if (tracking(TRACK_DEFINEDNESS))
            target->undefined = definedness_of_operation(value, IRExpr_RdTmp(number));
        if (tracking(TRACK_PROVENANCE) && fits_pointer(type))
            target->tag = provenance_of_operation(value);
        else if (tracking(TRACK_PROVENANCE) && type == Ity_I32)
            provenance_note_narrow_difference(value);
    }
}

static void load_if(const IRLoadG *guarded)
{
    static ULong nothing[4];
    IRType type, loaded;
    typeOfIRLoadGOp(guarded->cvt, &type, &loaded);
    Temporary *target = &shadowing.temporaries[guarded->dst];
    /* Where the guard is false the address may be wild, and has no shadow. */
    load(target, choice(guarded->guard, guarded->addr, ir_constant((Addr)nothing)), loaded);
    IRType wide = is_vector(type) ? type : Ity_I64;
    if (target->undefined)
        target->undefined =
            choice(guarded->guard, target->undefined, stored_form(undefined_of(guarded->alt), wide));
    if (target->tag)
        target->tag = choice(guarded->guard, target->tag, stored_form(tag_of(guarded->alt), wide));
}

static void compare_and_swap(const IRCAS *swap)
{
    IRType type = type_of(swap->dataLo);
    IRExpr *differs = binary(Iop_Xor64, widened(IRExpr_RdTmp(swap->oldLo)), widened(swap->expdLo));
    load(&shadowing.temporaries[swap->oldLo], swap->addr, type);
    IRExpr *high = NULL;
    if (swap->dataHi) {
        high = binary(Iop_Add64, swap->addr, ir_constant(sizeofIRType(type)));
        load(&shadowing.temporaries[swap->oldHi], high, type);
        differs = either(
            differs, binary(Iop_Xor64, widened(IRExpr_RdTmp(swap->oldHi)), widened(swap->expdHi)));
    }
    IRExpr *swapped = binary(Iop_CmpEQ64, differs, ir_constant(0));
    store(swap->addr, swap->dataLo, swapped);
    if (high)
        store(high, swap->dataHi, swapped);
}

/* All that one of VEX's helpers produces counts as defined. */
static void call_helper(const IRDirty *call)
{
    if (call->mFx == Ifx_Write || call->mFx == Ifx_Modify)
        call_writing_shadows(call->guard, "shadow_reset", shadow_reset,
                             mkIRExprVec_2(call->mAddr, ir_constant(call->mSize)));
    for (Int i = 0; i < call->nFxState; i++) {
        if (call->fxState[i].fx == Ifx_Read)
            continue;
        for (Int repeat = 0; repeat <= call->fxState[i].nRepeats; repeat++) {
            Int start = call->fxState[i].offset + repeat * call->fxState[i].repeatLen;
            for (Int offset = start; offset < start + call->fxState[i].size; offset += 8)
                put(VG_ROUNDDN(offset, 8), ir_constant(0));
        }
    }
}

void shadowing_follow(const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_WrTmp:
        assign(statement->Ist.WrTmp.tmp, statement->Ist.WrTmp.data);
        break;
    case Ist_Put:
        put(statement->Ist.Put.offset, statement->Ist.Put.data);
        break;
    case Ist_Store:
        store(statement->Ist.Store.addr, statement->Ist.Store.data, NULL);
        break;
    case Ist_StoreG: {
        const IRStoreG *guarded = statement->Ist.StoreG.details;
        store(guarded->addr, guarded->data, guarded->guard);
        break;
    }
    case Ist_LoadG:
        load_if(statement->Ist.LoadG.details);
        break;
    case Ist_CAS:
        compare_and_swap(statement->Ist.CAS.details);
        break;
    case Ist_Dirty:
        call_helper(statement->Ist.Dirty.details);
        break;
    default:
        break;
    }
}
