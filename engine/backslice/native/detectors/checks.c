#include "detectors/checks.h"

#include "clock.h"
#include "detectors/judge.h"
#include "protocol.h"

/* Where a block got a value from. */
typedef struct {
    UChar kind; /* a Source */
    UChar word;
    UChar distance; /* in instructions */
} Leaf;

/* All that is constant about a check. Each argument of a call costs time even when its guard is
   false, so there is one for all of this. */
typedef struct {
    Addr pc;
    Short ticks;
    UShort width;
    UChar kind;
    UChar agent;
    Leaf leaves[2];
} Site;

IRExpr *checks_ticks(void)
{
    return ir_constant((Long)shadowing.builder->index - shadowing.builder->counted);
}

ULong checks_clock(Long ticks)
{
    return clock_deadline - slot_get(VG_(get_running_tid)(), SLOT_BUDGET) + ticks;
}

static Site *new_site(UInt kind, UInt agent)
{
    const Builder *builder = shadowing.builder;
    Site *site = VG_(perm_malloc)(sizeof *site, 8);
    *site = (Site){.pc = block_address(builder->block, builder->index), .kind = kind,
                   .ticks = (Long)builder->index - builder->counted, .agent = agent};
    return site;
}

static Point point_at(const Site *site)
{
    ULong clock = checks_clock(site->ticks);
    return (Point){.kind = site->kind, .agent = site->agent, .thread = track, .pc = site->pc,
                   .clock = clock, .width = site->width, .source_kind = SOURCE_BASE_REGISTER,
                   .source_clock = clock};
}

static void undefined_use(const Site *site, ULong first_leaf_undefined)
{
    if (!frames_are_judged(track))
        return;
    const Leaf *leaf = &site->leaves[!first_leaf_undefined];
    Point point = point_at(site);
    point.source_kind = leaf->kind;
    point.source = leaf->word;
    point.source_clock -= leaf->distance;
    judge(&point);
}

typedef struct {
    const Temporary *found[2];
    UInt count;
    UInt steps;
} LeafSearch;

static void find_leaves(const IRExpr *atom, LeafSearch *search)
{
    enum { MOST_STEPS = 64 };
    const Temporary *temporary = temporary_of(atom);
    if (!temporary || !temporary->undefined || !temporary->definition || search->count == 2 ||
        temporary == search->found[0] || ++search->steps > MOST_STEPS)
        return;
    const IRExpr *definition = temporary->definition;
    IROp op;
    IRExpr *operands[4];
    if (definition->tag == Iex_Get || definition->tag == Iex_Load) {
        search->found[search->count++] = temporary;
    } else if (definition->tag == Iex_RdTmp) {
        find_leaves(definition, search);
    } else if (definition->tag == Iex_CCall) {
        for (IRExpr **argument = definition->Iex.CCall.args; *argument; argument++)
            find_leaves(*argument, search);
    } else if (definition->tag == Iex_ITE) {
        find_leaves(definition->Iex.ITE.iftrue, search);
        find_leaves(definition->Iex.ITE.iffalse, search);
    } else {
        for (UInt i = 0, count = ir_operands(definition, &op, operands); i < count; i++)
            find_leaves(operands[i], search);
    }
}

static Leaf leaf_of(const Temporary *temporary)
{
    UChar distance = shadowing.builder->index - temporary->instruction;
    if (temporary->definition->tag == Iex_Load)
        return (Leaf){SOURCE_MEMORY_OPERAND, 0, distance};
    Int offset = temporary->definition->Iex.Get.offset, vector = offset - GUEST_OFFSET(guest_YMM0);
    if (guest_word_at(offset) >= 0)
        return (Leaf){SOURCE_REGISTER, guest_word_at(offset), distance};
    if (vector >= 0 && offset < GUEST_OFFSET(guest_YMM16))
        return (Leaf){SOURCE_REGISTER, REG_YMM + vector / 8, distance};
    return (Leaf){SOURCE_NONE, 0, 0};
}

void checks_use(const IRExpr *value, UInt agent, IRExpr *guard)
{
    Long offset;
    const IRExpr *base = agent == BY_ADDRESS ? split_offset(value, &offset) : value;
    IRExpr *undefined = undefined_of(base);
    if (!undefined || temporary_of(base)->used || !judge_wants(POINT_USE))
        return;
    temporary_of(base)->used = !guard;
    if (guard)
        undefined = choice(guard, undefined, ir_constant(0));

    Site *site = new_site(POINT_USE, agent);
    LeafSearch search = {{NULL}, 0, 0};
    find_leaves(base, &search);
    for (UInt i = 0; i < search.count; i++)
        site->leaves[i] = leaf_of(search.found[i]);
    IRExpr *first = ir_constant(1);
    if (search.count == 2) {
        first = search.found[0]->undefined;
        if (type_of(first) == Ity_V256)
            first = unary(Iop_V256toV128_0, first);
        if (type_of(first) == Ity_V128)
            first = unary(Iop_V128to64, first);
    }
    ir_call(shadowing.out, nonzero(undefined), "undefined_use", undefined_use,
            mkIRExprVec_2(ir_constant((Addr)site), first));
}

/* Compilers and string routines load whole aligned words of which only a part is theirs. */
static Bool is_partial_load(const Point *point, const HeapBlock *block)
{
    return block && heap_is_live(block) && point->kind == POINT_DEREF_R && point->width >= 8 &&
           point->pointer % point->width == 0 && point->pointer < block->start + block->size &&
           point->pointer + point->width > block->start &&
           (point->pointer < block->start ||
            point->pointer + point->width > block->start + block->size);
}

static void unusual_access(const Site *site, Addr address, ULong tag)
{
    if (!frames_are_judged(track))
        return;
    Point point = point_at(site);
    point.pointer = address;
    if (!is_partial_load(&point, heap_tagged(tag)))
        judge_range(&point, tag);
}

/* Negative unless the access lies within its tag's Bounds. */
static IRExpr *room_left(const MemoryAccess *access, IRExpr *tag)
{
    IRSB *out = shadowing.out;
    IRExpr *bounds = binary(Iop_Add64, widened(narrowed(tag, Ity_I32)), ir_constant(BOUNDS_TABLE));
    IRExpr *offset = binary(Iop_Sub64, access->address, ir_load(out, Ity_I64, bounds));
    IRExpr *size = ir_load(out, Ity_I64, binary(Iop_Add64, bounds, ir_constant(sizeof(Addr))));
    IRExpr *room = binary(Iop_Sub64, binary(Iop_Sub64, size, offset), ir_constant(access->size));
    return either(offset, room);
}

/* All ones if a word that the store reaches is marked as a return slot. */
static IRExpr *on_return_slot(const MemoryAccess *access, IRExpr *otherwise)
{
    for (Int last = access->size - 1; last >= 0; last -= 8) {
        IRExpr *shadow = binary(Iop_Add64, access->address, ir_constant(TAG_SHADOW + last));
        IRExpr *mark = ir_load(shadowing.out, Ity_I64, binary(Iop_And64, shadow, ir_constant(~7ULL)));
        otherwise = choice(binary(Iop_CmpEQ64, mark, ir_constant(RETURN_SLOT_TAG)),
                           ir_constant(~0ULL), otherwise);
    }
    return otherwise;
}

void checks_access(const MemoryAccess *access, Bool in_frame)
{
    checks_use(access->address, BY_ADDRESS, access->guard);
    UInt kind = access->access & ACCESS_WRITE ? POINT_DEREF_W : POINT_DEREF_R;
    if (!judge_wants(kind))
        return;
    IRExpr *tag = temporary_of(access->address) ? tag_of(access->address) : NULL, *room = NULL;
    if (tag)
        room = room_left(access, tag);
    else if (tracking(TRACK_EVERY_OTHER_ACCESS))
        room = ir_constant(~0ULL);
    /* A memory fence is an atomic change of nothing, often to the return address. */
    if (access->access == ACCESS_WRITE && tracking(TRACK_RETURN_SLOTS) && !in_frame &&
        !access->guard && access->address->tag != Iex_Const)
        room = on_return_slot(access, stored_form(room, Ity_I64));
    if (!room)
        return;
    if (access->guard)
        room = choice(access->guard, room, ir_constant(0));
    Site *site = new_site(kind, BY_INSTRUCTION);
    site->width = access->size;
    ir_call(shadowing.out, binary(Iop_CmpLT64S, room, ir_constant(0)), "unusual_access",
            unusual_access,
            mkIRExprVec_3(ir_constant((Addr)site), access->address, stored_form(tag, Ity_I64)));
}
