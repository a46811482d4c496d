#include "blocks.h"

#include "clock.h"
#include "replay/visited.h"

enum {
    MAX_BLOCK_INSTRUCTIONS = 100, /* VEX's own limit */
    /* Careful blocks run at about half speed. Translating one again pays off on a run this long. */
    LONG_RUN = 200000,
};

static VgHashTable *blocks;
static XArray *careful_starts;

const Block *blocks_describe(const IRSB *code)
{
    if (!blocks) {
        blocks = VG_(HT_construct)("blocks");
        careful_starts = VG_(newXA)(VG_(malloc), "careful", VG_(free), sizeof(Addr));
    }
    UInt count = 0;
    for (Int i = 0; i < code->stmts_used; i++)
        count += code->stmts[i]->tag == Ist_IMark;

    Block *block = VG_(calloc)("block", 1, sizeof(Block) + (count + 1) * sizeof(UShort));
    for (Int i = 0; i < code->stmts_used; i++) {
        const IRStmt *mark = code->stmts[i];
        if (mark->tag != Ist_IMark)
            continue;
        if (block->count == 0)
            block->start = mark->Ist.IMark.addr;
        block->offsets[++block->count] = mark->Ist.IMark.addr + mark->Ist.IMark.len - block->start;
    }
    block->end = code->jumpkind == Ijk_Call  ? ENDS_IN_CALL
                 : code->jumpkind == Ijk_Ret ? ENDS_IN_RETURN
                                             : ENDS_PLAIN;
    block->ends_undecodable = code->jumpkind == Ijk_NoDecode;
    visited_add(block->start, max_of(block_address(block, count), block->start + 1));
    block->careful = count > clock_deadline - clock_now;
    if (block->careful)
        VG_(addToXA)(careful_starts, &block->start);

    Block *replaced = VG_(HT_remove)(blocks, block->start);
    if (replaced)
        VG_(free)(replaced);
    VG_(HT_add_node)(blocks, block);
    return block;
}

Bool blocks_starts_undecodable(Addr start)
{
    const Block *block = VG_(HT_lookup)(blocks, start);
    return block->ends_undecodable && block->count == 1;
}

static void translate_again(Addr start) { __real_vgPlain_discard_translations(start, 1, "backslice"); }

void blocks_prepare(Addr pc)
{
    ULong budget = clock_deadline - clock_now;
    if (!blocks || budget == 0)
        return;
    if (budget < MAX_BLOCK_INSTRUCTIONS) {
        const Block *block = VG_(HT_lookup)(blocks, pc);
        if (block && !block->careful && block->count > budget)
            translate_again(pc);
    } else if (budget > LONG_RUN) {
        for (Word i = 0; i < VG_(sizeXA)(careful_starts); i++)
            translate_again(*(Addr *)VG_(indexXA)(careful_starts, i));
        VG_(dropTailXA)(careful_starts, VG_(sizeXA)(careful_starts));
    }
}

void blocks_discard(Addr start, SizeT size) { VG_(discard_translations)(start, size, "backslice"); }

void blocks_discard_all(void) { blocks_discard(0, 1ULL << 47); }
