#include "shared/accesses.h"

#include "clock.h"
#include "digest.h"
#include "guest.h"
#include "ir.h"
#include "protocol.h"
#include "shared/guards.h"
#include "shared/mirror.h"
#include "shared/regions.h"

enum {
    LARGEST_ACCESS = 1024,
    ACCESS_AGAIN = 16, /* with AccessBits: this instruction has read the bytes before */
};

static UChar copy[LARGEST_ACCESS] __attribute__((aligned(64)));
static UChar before_swap[16] __attribute__((aligned(16)));

/* One move for each size that the processor moves at once, so that nothing is torn. */
static void move(void *target, const void *source, SizeT size)
{
    typedef UChar Vector __attribute__((vector_size(16), aligned(1)));
    switch (size) {
    case 1: *(volatile UChar *)target = *(const volatile UChar *)source; break;
    case 2: *(volatile UShort *)target = *(const volatile UShort *)source; break;
    case 4: *(volatile UInt *)target = *(const volatile UInt *)source; break;
    case 8: *(volatile ULong *)target = *(const volatile ULong *)source; break;
    case 16: *(volatile Vector *)target = *(const volatile Vector *)source; break;
    default: copy_bytes(target, source, size);
    }
}

static Bool is_shared(Addr address, SizeT size)
{
    return region_is_shared(region_kind(address)) || region_is_shared(region_kind(address + size - 1));
}

static void note_load(ULong clock, Addr address, const UChar *bytes, SizeT size)
{
    ULong outside = clock_now;
    clock_now = clock;
    mirror_loaded(address, bytes, size);
    clock_now = outside;
}

static void note_private_pages(ULong clock, Addr address, SizeT size)
{
    ULong outside = clock_now;
    clock_now = clock;
    mirror_update(address, size);
    clock_now = outside;
}

/* Returns the address for the instruction to use. A fault in here counts as the instruction's. */
static Addr begin_access(Addr address, ULong size, ULong access, ULong clock)
{
    UInt needed = access & ACCESS_WRITE ? VKI_PROT_WRITE : VKI_PROT_NONE;
    if (!region_within(address, address + size).kind ||
        guest_accessible(address, size, needed) < size)
        return address;
    Bool shared = is_shared(address, size);
    if (!shared)
        note_private_pages(clock, address, size);
    guards_pass(address, size, clock);
    if (!shared)
        return address;
    if (!(access & ACCESS_AGAIN)) { /* A replay has one value for the whole instruction. */
        move(copy, (const void *)address, size);
        if (access & ACCESS_READ || !mirror_has(address) || !mirror_has(address + size - 1))
            note_load(clock, address, copy, size);
    }
    __builtin_memcpy(before_swap, copy, sizeof before_swap);
    return (Addr)copy;
}

static void end_store(Addr address, ULong size)
{
    move((void *)address, copy, size);
    mirror_stored(address, copy, size);
}

#define SWAP(type)                                                                                 \
    __sync_bool_compare_and_swap((type *)address, *(type *)before_swap, *(type *)copy)

static Bool swap_16_bytes(Addr address)
{
    ULong *old = (ULong *)before_swap, *new = (ULong *)copy;
    Bool swapped;
    __asm__ volatile("lock cmpxchg16b (%3)"
                     : "=@ccz"(swapped), "+a"(old[0]), "+d"(old[1])
                     : "r"(address), "b"(new[0]), "c"(new[1])
                     : "memory");
    return swapped;
}

/* Returns whether someone else wrote in between. The instruction then starts again, uncounted. */
static ULong end_swap(Addr address, ULong size)
{
    Bool swapped = size == 1   ? SWAP(UChar)
                   : size == 2 ? SWAP(UShort)
                   : size == 4 ? SWAP(UInt)
                   : size == 8 ? SWAP(ULong)
                               : swap_16_bytes(address);
    if (swapped)
        mirror_stored(address, copy, size);
    return !swapped;
}

static IRExpr *may_touch_region(IRSB *out, const MemoryAccess *access)
{
    IRExpr *page = ir_binary(out, Iop_Shr64, access->address, IRExpr_Const(IRConst_U8(VKI_PAGE_SHIFT)));
    IRExpr *index = ir_binary(out, Iop_And64, page, ir_constant(REGION_FILTER_SIZE - 1));
    IRExpr *entry =
        ir_load(out, Ity_I8, ir_binary(out, Iop_Add64, index, ir_constant((Addr)region_filter)));
    IRExpr *may = ir_binary(out, Iop_CmpNE64, ir_bind(out, IRExpr_Unop(Iop_8Uto64, entry)),
                            ir_constant(0));
    return access->guard ? ir_binary(out, Iop_And1, may, access->guard) : may;
}

/* A call that is not made yields a pattern of bits, which is not 1. */
static IRExpr *call_if(IRSB *out, IRExpr *guard, const HChar *name, void *helper, IRExpr **args)
{
    IRTemp result = newIRTemp(out->tyenv, Ity_I64);
    IRDirty *call = unsafeIRDirty_1_N(result, 0, name, helper, args);
    call->guard = guard;
    /* This keeps VEX from moving a load across the call. */
    call->mFx = Ifx_Modify;
    call->mAddr = ir_constant((Addr)copy);
    call->mSize = sizeof copy;
    addStmtToIRSB(out, IRStmt_Dirty(call));
    return IRExpr_RdTmp(result);
}

static Bool instruction_has_read;

Bool accesses_add_statement(Builder *builder, const IRStmt *statement)
{
    MemoryAccess access;
    if (statement->tag == Ist_IMark)
        instruction_has_read = False;
    if (!regions_have_existed() || !ir_memory_access(builder->in, statement, &access))
        return False;
    tl_assert(access.size <= LARGEST_ACCESS);
    IRSB *out = builder->out;
    Bool is_swap = statement->tag == Ist_CAS;
    UInt bits = access.access | (is_swap && instruction_has_read ? ACCESS_AGAIN : 0);
    instruction_has_read |= (access.access & ACCESS_READ) != 0;

    IRExpr *near = may_touch_region(out, &access), *size = ir_constant(access.size);
    IRExpr *chosen =
        call_if(out, near, "begin_access", begin_access,
                mkIRExprVec_4(access.address, size, ir_constant(bits), builder_clock(builder)));
    IRExpr *address = ir_bind(out, IRExpr_ITE(near, chosen, access.address));
    addStmtToIRSB(out, ir_at_address(statement, address));
    if (!(access.access & ACCESS_WRITE))
        return True;

    IRExpr *copied = ir_binary(out, Iop_CmpNE64, address, access.address);
    IRExpr **args = mkIRExprVec_2(access.address, size);
    if (is_swap)
        builder_leave_if(builder, ir_binary(out, Iop_CmpEQ64, ir_constant(True),
                                            call_if(out, copied, "end_swap", end_swap, args)));
    else
        ir_call(out, copied, "end_store", end_store, args);
    return True;
}

/* Returns whether the translation is out of date, and if so asks the scheduler to discard it. */
static ULong check_code(GuestState *state, Addr start, ULong size, ULong translated, ULong clock)
{
    static UChar code[MOST_BLOCK_BYTES];
    guards_pass(start, size, clock);
    copy_bytes(code, (const void *)start, size);
    note_load(clock, start, code, size);
    if (digest_of(code, size) == translated)
        return False;
    state->guest_CMSTART = start;
    state->guest_CMLEN = size;
    return True;
}

static void add_code_check(Builder *builder, Addr start, SizeT size)
{
    static UChar code[MOST_BLOCK_BYTES];
    copy_bytes(code, (const void *)start, size);
    /* VEX has read the real bytes. Only if the mirror agrees did they not change meanwhile. */
    ULong translated = digest_of(code, size);
    mirror_read(start, code, size);
    if (digest_of(code, size) != translated)
        translated = 0;
    IRExpr *stale = ir_call_for_result(
        builder->out, "check_code", check_code,
        mkIRExprVec_5(IRExpr_GSPTR(), ir_constant(start), ir_constant(size), ir_constant(translated),
                      builder_clock(builder)));
    builder_leave_if(builder, ir_binary(builder->out, Iop_CmpNE64, stale, ir_constant(0)));
}

static void before_statement(Builder *builder, const IRStmt *statement)
{
    if (statement->tag != Ist_IMark || builder->index > 0 || !regions_have_existed())
        return;
    IRExpr *close_at = ir_load(builder->out, Ity_I64, ir_constant((Addr)&guards_close_at));
    builder_leave_if(builder, ir_binary(builder->out, Iop_CmpLE64U, close_at, builder_clock(builder)));
    const Block *block = builder->block;
    SizeT size = max_of(block_address(block, block->count) - block->start, 1);
    if (is_shared(block->start, size))
        add_code_check(builder, block->start, size);
}

const Instrumenter accesses_instrumenter = {.is_on = guards_are_open, .before_statement = before_statement};
