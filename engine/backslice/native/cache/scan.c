#include "cache/scan.h"

#include "cache/engine.h"
#include "code.h"
#include "guest.h"
#include "shared/regions.h"
#include "stops/probes.h"
#include "stops/watch.h"

/* Each analysis replays on VEX, so a recording must hold nothing that VEX cannot decode. VEX is
   asked once for each form of instruction. A replay need not ask: its recording did. */
typedef struct Form {
    struct Form *next; /* this and the key are the hash table's */
    UWord key;
    Bool decodes;
} Form;

/* NULL if VEX has not been asked, and may not be. */
static const Form *judge_form(const Instruction *instruction, Bool may_ask)
{
    static VgHashTable *forms;
    static const Form trusted = {.decodes = True};
    if (!instrument_options.may_fault)
        return &trusted;
    if (!forms)
        forms = VG_(HT_construct)("forms");
    UWord key = instruction_form(instruction);
    Form *form = VG_(HT_lookup)(forms, key);
    if (!form && may_ask) {
        form = VG_(malloc)("form", sizeof *form);
        *form = (Form){.key = key, .decodes = engine_vex_decodes((Addr)instruction->bytes)};
        VG_(HT_add_node)(forms, form);
    }
    return form;
}

static ExitReason obstacle_of(const Instruction *instruction, Kind kind, ScanPurpose purpose)
{
    if (kind == KIND_ON_VEX || (kind != KIND_REPEAT && watch_checked_access() && memory_use(instruction).elsewhere))
        return EXIT_TO_VEX;
    if (purpose != SCAN_SINGLE && purpose != SCAN_STEP &&
        (kind == KIND_REPEAT || probes_cover((Addr)instruction->bytes)))
        return EXIT_SINGLY;
    return EXIT_UNLINKED;
}

static Bool may_write_code(const Instruction *instruction)
{
    MemoryUse use = memory_use(instruction);
    return use.elsewhere || (use.operand | use.stack) & ACCESS_WRITE;
}

Bool scan(Addr start, ScanPurpose purpose, Scan *block)
{
    UInt most = purpose == SCAN_SINGLE ? 1 : LONGEST_SCAN;
    Addr limit = start + guest_accessible(start, most * LONGEST_INSTRUCTION, VKI_PROT_EXEC);
    limit = region_within(start, limit).start; /* only VEX runs code in shared memory */
    if (limit == start)
        return False;
    block->start = block->end = start;
    block->may_change = code_may_change(start) || code_may_change(limit - 1);
    block->count = 0;
    block->last_kind = KIND_PLAIN;
    block->obstacle = EXIT_UNLINKED;
    while (block->count < most && block->last_kind == KIND_PLAIN) {
        Instruction *instruction = &block->instructions[block->count];
        Bool valid = decode((const UChar *)block->end, limit - block->end, instruction);
        Kind kind = valid ? classify(instruction) : KIND_ON_VEX;
        block->size = min_of(next_address(instruction), limit) - start;
        if ((block->obstacle = obstacle_of(instruction, kind, purpose)))
            break;
        const Form *form = judge_form(instruction, purpose != SCAN_AHEAD);
        if (!form)
            return False;
        if (!form->decodes) {
            block->obstacle = EXIT_TO_VEX;
            break;
        }
        block->count++;
        block->end += instruction->length;
        block->last_kind = kind;
        if (block->may_change && may_write_code(instruction))
            break; /* the next block checks its bytes again */
    }
    return True;
}
