#include "branch/confine.h"

#include "buffer.h"
#include "clock.h"
#include "guest.h"
#include "instrument.h"
#include "ir.h"

/* The tool fills one granule, and the core's memory is granules away from the program's. */
enum { GRANULE_BITS = 27, ADDRESS_BITS = 47, GRANULES = 1 << (ADDRESS_BITS - GRANULE_BITS) };

static UChar allowed[GRANULES];
static Addr latest_address;
static Buffer translated; /* the blocks' addresses */

void confine_allow(Addr address, SizeT size)
{
    Addr last = min_of((address + size - 1) >> GRANULE_BITS, GRANULES - 1);
    for (Addr granule = address >> GRANULE_BITS; size && granule <= last; granule++)
        allowed[granule] = granule != TOOL_START >> GRANULE_BITS;
}

void confine_begin(void)
{
    if (instrument_options.confined)
        return;
    instrument_options.confined = instrument_options.may_fault = True;
    blocks_discard_all();
    Int count;
    const Addr *starts = guest_segments(&count);
    for (Int i = 0; i < count; i++)
        confine_allow(starts[i], VG_(am_find_nsegment)(starts[i])->end + 1 - starts[i]);
}

void confine_correct_fault(vki_siginfo_t *info)
{
    if (info->si_signo != VKI_SIGSEGV || (Long)info->_sifields._sigfault._addr >= 0)
        return;
    Long top = (Long)latest_address >> ADDRESS_BITS;
    Bool canonical = top == 0 || top == -1;
    info->si_code = canonical ? VKI_SEGV_MAPERR : CODE_FROM_KERNEL;
    info->_sifields._sigfault._addr = canonical ? (void *)latest_address : NULL;
}

static IRExpr *shift(IRSB *out, IROp op, IRExpr *value, UChar bits)
{
    return ir_binary(out, op, value, IRExpr_Const(IRConst_U8(bits)));
}

/* An address outside the program's granules moves to the kernel's half, where it faults. */
static IRExpr *confined(IRSB *out, IRExpr *address)
{
    if (address->tag == Iex_Const &&
        allowed[address->Iex.Const.con->Ico.U64 >> GRANULE_BITS & (GRANULES - 1)])
        return address;
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, ir_constant((Addr)&latest_address), address));
    IRExpr *granule = ir_binary(out, Iop_And64, shift(out, Iop_Shr64, address, GRANULE_BITS),
                                ir_constant(GRANULES - 1));
    IRExpr *entry = ir_load(out, Ity_I8, ir_binary(out, Iop_Add64, granule, ir_constant((Addr)allowed)));
    IRExpr *refused = ir_binary(out, Iop_Sub64, ir_bind(out, IRExpr_Unop(Iop_8Uto64, entry)),
                                ir_constant(1));
    return ir_binary(out, Iop_Or64, address, shift(out, Iop_Shl64, refused, ADDRESS_BITS));
}

static UInt signal_of(IRJumpKind kind)
{
    switch (kind) {
    case Ijk_NoDecode:
    case Ijk_SigILL: return VKI_SIGILL;
    case Ijk_SigSEGV: return VKI_SIGSEGV;
    case Ijk_SigBUS: return VKI_SIGBUS;
    case Ijk_SigFPE: return VKI_SIGFPE;
    case Ijk_SigTRAP: return VKI_SIGTRAP;
    default: return 0;
    }
}

IRStmt *confine_statement(IRSB *out, IRStmt *statement)
{
    MemoryAccess access;
    if (statement->tag == Ist_Exit && signal_of(statement->Ist.Exit.jk)) {
        IRExpr *signal = ir_constant(signal_of(statement->Ist.Exit.jk));
        ir_put(out, SLOT_IN_SYSCALL,
               ir_bind(out, IRExpr_ITE(statement->Ist.Exit.guard, signal, ir_constant(0))));
        statement = deepCopyIRStmt(statement);
        statement->Ist.Exit.jk = Ijk_InvalICache;
    } else if (ir_memory_access(out, statement, &access)) {
        statement = ir_at_address(statement, confined(out, access.address));
    }
    return statement;
}

void confine_block_end(IRSB *out, Addr start, IRJumpKind kind)
{
    UInt why = kind == Ijk_Sys_syscall ? CONFINED_SYSCALL : signal_of(kind);
    if (why) {
        ir_put(out, SLOT_IN_SYSCALL, ir_constant(why));
        out->jumpkind = Ijk_InvalICache;
    }
    buffer_append(&translated, &start, sizeof start);
}

void confine_translate(const Addr *starts, SizeT count)
{
    ULong deadline = clock_deadline;
    clock_deadline = NEVER; /* or they would all be careful blocks */
    for (SizeT i = 0; i < count; i++) {
        const NSegment *code = VG_(am_find_nsegment)(starts[i]);
        if (code && code->kind == SkFileC && code->hasX && code->hasR &&
            !VG_(search_transtab)(NULL, NULL, NULL, starts[i], False))
            VG_(translate)(VG_(get_running_tid)(), starts[i], False, 0, 0, True);
    }
    clock_deadline = deadline;
}

const Addr *confine_take_translated(SizeT *count)
{
    *count = translated.size / sizeof(Addr);
    translated.size = 0;
    return (const Addr *)translated.data;
}
