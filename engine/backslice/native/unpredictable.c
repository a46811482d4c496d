#include "unpredictable.h"

#include "cache/decode.h"
#include "clock.h"
#include "guest.h"
#include "ir.h"

static ULong flags_logged_at = NEVER;

static Bool is_unpredictable(const IRStmt *statement)
{
    static const HChar *const names[] = {"_CPUID", "_RDTSC", "_RDRAND", "_RDSEED", "_SEGMENT", NULL};
    if (statement->tag != Ist_Dirty)
        return False;
    for (const HChar *const *name = names; *name; name++)
        if (VG_(strstr)(statement->Ist.Dirty.details->cee->name, *name))
            return True;
    return False;
}

static ULong word_bit(Int offset)
{
    Int word = guest_word_at(offset);
    return word < 0 ? 0 : 1ULL << word;
}

ULong unpredictable_cut(IRSB *code)
{
    Int i = 0;
    Addr next = 0;
    for (; i < code->stmts_used && !is_unpredictable(code->stmts[i]); i++)
        if (code->stmts[i]->tag == Ist_IMark)
            next = code->stmts[i]->Ist.IMark.addr + code->stmts[i]->Ist.IMark.len;
    if (i == code->stmts_used)
        return 0;

    ULong written = 1ULL << REG_EFLAGS;
    const IRDirty *call = code->stmts[i]->Ist.Dirty.details;
    for (Int effect = 0; effect < call->nFxState; effect++)
        written |= word_bit(call->fxState[effect].offset);
    for (; i < code->stmts_used && code->stmts[i]->tag != Ist_IMark; i++)
        if (code->stmts[i]->tag == Ist_Put)
            written |= word_bit(code->stmts[i]->Ist.Put.offset);
    code->stmts_used = i;
    code->next = ir_constant(next);
    code->jumpkind = LEAVE;
    return written;
}

static Bool shows_flags(Addr start, Addr end)
{
    enum { PUSHF = 0x9c, LAHF = 0x9f };
    Instruction instruction;
    return decode((const UChar *)start, end - start, &instruction) && instruction.map == MAP_PRIMARY &&
           (instruction.opcode == PUSHF || instruction.opcode == LAHF);
}

void unpredictable_log_flags_first(Builder *builder)
{
    const Block *block = builder->block;
    if (!instrument_options.real_syscalls ||
        !shows_flags(block_address(block, builder->index), block_address(block, builder->index + 1)))
        return;
    IRSB *out = builder->out;
    IRExpr *logged_at = ir_load(out, Ity_I64, ir_constant((Addr)&flags_logged_at));
    IRExpr *is_due = ir_binary(out, Iop_CmpNE64, builder_clock(builder), logged_at);
    ir_put(out, SLOT_UNPREDICTABLE,
           ir_bind(out, IRExpr_ITE(is_due, ir_constant(1ULL << REG_EFLAGS), ir_constant(0))));
    builder_leave_if(builder, is_due);
}

ULong unpredictable_take(ThreadId tid)
{
    ULong registers = slot_get(tid, SLOT_UNPREDICTABLE);
    if (registers) {
        slot_set(tid, SLOT_UNPREDICTABLE, 0);
        flags_logged_at = clock_now;
    }
    return registers;
}
