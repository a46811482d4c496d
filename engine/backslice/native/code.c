#include "code.h"

#include "ir.h"
#include "mode.h"
#include "protocol.h"

Bool code_may_change(Addr address)
{
    const NSegment *segment = VG_(am_find_nsegment)(address);
    return segment && (segment->hasW || segment->kind == SkShmC);
}

/* Format 1 was recorded with the core's default, which trusts all code from files. */
void code_prepare_vex(Addr start)
{
    if (recording_format >= 2)
        VG_(clo_smc_check) = code_may_change(start) ? SMC_CHECK_ALL : SMC_CHECK_ALL_BUT_FILES;
}

void code_cut_after_write(IRSB *block)
{
    Bool has_written = False;
    for (Int i = 0; i < block->stmts_used && VG_(clo_smc_check) == SMC_CHECK_ALL; i++) {
        const IRStmt *statement = block->stmts[i];
        if (statement->tag == Ist_IMark && has_written) {
            block->stmts_used = i;
            block->next = ir_constant(statement->Ist.IMark.addr);
            block->jumpkind = Ijk_Boring;
        }
        MemoryAccess access;
        has_written |= ir_memory_access(block, statement, &access) && access.access & ACCESS_WRITE;
    }
}

/* Code that becomes writable was translated without those checks. */
Bool __wrap_vgPlain_am_notify_mprotect(Addr start, SizeT length, UInt protection)
{
    Bool may_be_rewritten = protection & VKI_PROT_WRITE && protection & VKI_PROT_EXEC;
    return __real_vgPlain_am_notify_mprotect(start, length, protection) || may_be_rewritten;
}
