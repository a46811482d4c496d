#include "float/instructions.h"
#include "float/state.h"
#include "instrument.h"
#include "ir.h"
#include "mends/mends.h"

void insert_statement(IRSB *code, Int index, IRStmt *statement)
{
    addStmtToIRSB(code, statement);
    for (Int i = code->stmts_used - 1; i > index; i--)
        code->stmts[i] = code->stmts[i - 1];
    code->stmts[index] = statement;
}

static Decoded ending_block(Decoded decoded)
{
    decoded.next = DECODED_STOP;
    decoded.jump = Ijk_Boring;
    return decoded;
}

static Decoded going_to(IRSB *out, const Encoding *e, Addr target)
{
    ir_put(out, GUEST_OFFSET(guest_RIP), ir_constant(target));
    return (Decoded){e->raw.length, DECODED_CONTINUE, DECODED_NO_HINT, Ijk_INVALID};
}

static Decoded faulting(IRSB *out, const Encoding *e)
{
    Decoded decoded = ending_block(going_to(out, e, e->pc));
    decoded.jump = Ijk_SigSEGV;
    return decoded;
}

/* VEX would run on into memory that is not executable. */
static Bool is_last_of_its_code(const Encoding *e)
{
    return VG_PGROUNDDN(e->next) != VG_PGROUNDDN(e->pc) && !guest_accessible(e->next, 1, VKI_PROT_EXEC);
}

/* A change of MXCSR ends the block, or VEX could reuse a result from before it. */
static Bool translate(IRSB *out, const Encoding *e, Decoded *decoded)
{
    if (x87_translate(out, e) || vector_translate(out, e) || integer_translate(out, e) ||
        string_comparison_translate(out, e) || privileged_translate(out, e))
        *decoded = going_to(out, e, e->next);
    else if (mxcsr_translate(out, e))
        *decoded = ending_block(going_to(out, e, e->next));
    else if (string_translate(out, e))
        *decoded = ending_block(going_to(out, e, e->selector >= SELECT_F3 ? e->pc : e->next));
    else if (is_privileged(e))
        *decoded = faulting(out, e);
    else
        return False;
    return True;
}

Decoded __wrap_disInstr_AMD64(IRSB *out, const UChar *code, Long offset, Addr pc, VexArch arch,
                              const VexArchInfo *info, const VexAbiInfo *abi, VexEndness order,
                              Bool complains)
{
    Encoding e;
    if (!float_is_exact() || !encoding_read(&e, code + offset, pc))
        return __real_disInstr_AMD64(out, code, offset, pc, arch, info, abi, order, complains);

    Decoded decoded;
    Int first = out->stmts_used;
    Bool is_locked = e.raw.prefixes & PREFIX_LOCK;
    if (is_locked || !translate(out, &e, &decoded)) {
        UChar alias[2 * LONGEST_INSTRUCTION] = {0};
        UInt length = alias_of(&e, alias);
        if (length) { /* It ends where the instruction does, for addresses that count from there. */
            decoded = __real_disInstr_AMD64(out, alias, 0, e.next - length, arch, info, abi, order, complains);
            tl_assert(decoded.length == length);
            decoded.length = e.raw.length;
        } else {
            decoded = __real_disInstr_AMD64(out, code, offset, pc, arch, info, abi, order, complains);
        }
        if (decoded.jump == Ijk_NoDecode)
            return decoded;
        mmx_mend(out, first);
        upper_halves_mend(out, first, &e);
        kept_flags_mend(out, first);
        pushed_flags_mend(out, first, &e);
        if (saves_mend(out, first))
            decoded = ending_block(decoded);
    }
    if (instrument_options.may_fault)
        faults_mend(out, first, &e);
    return decoded.next == DECODED_CONTINUE && is_last_of_its_code(&e) ? ending_block(decoded) : decoded;
}
