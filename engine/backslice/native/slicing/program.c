#include "slicing/program.h"

#include "pub_tool_oset.h"

ULong program_epoch;

static OSet *sites;
static VgHashTable *instructions;
static Pruned *pruned;
static UInt pruned_count;

static Word compare_with_site(const void *key, const void *element)
{
    Addr pc = *(const Addr *)key;
    const Site *site = element;
    return pc < site->start ? -1 : pc >= site->end;
}

/* What is forgotten is not freed: frames may still point to it, and this is rare. */
void program_forget_sites(void)
{
    sites = VG_(OSetGen_Create)(0, compare_with_site, VG_(malloc), "sites", VG_(free));
    instructions = VG_(HT_construct)("instructions");
    program_epoch++;
}

void program_init(const Pruned *list, UInt count)
{
    pruned = VG_(malloc)("pruned", count * sizeof *list + 1);
    VG_(memcpy)(pruned, list, count * sizeof *list);
    pruned_count = count;
    program_forget_sites();
}

const Site *program_site(Addr pc) { return VG_(OSetGen_Lookup)(sites, &pc); }

void program_add_sites(const Site *list, UInt count)
{
    for (const Site *site = list; site < list + count; site++) {
        if (program_site(site->start))
            continue;
        Site *copy = VG_(OSetGen_AllocNode)(sites, sizeof *copy);
        *copy = *site;
        VG_(OSetGen_Insert)(sites, copy);
    }
}

static Bool is_pruned(Addr pc, const Operand *operand)
{
    Bool in_register = operand->item == REGISTER_ITEM;
    for (const Pruned *each = pruned; each < pruned + pruned_count; each++)
        if (each->pc == pc && (each->space == IN_REGISTER) == in_register &&
            (!in_register || each->start / CELL == operand->offset / CELL))
            return True;
    return False;
}

static void prune(Addr pc, Product *output)
{
    UInt kept = 0;
    for (UInt i = 0; i < output->operand_count; i++)
        if (!is_pruned(pc, &output->operands[i]))
            output->operands[kept++] = output->operands[i];
    output->operand_count = kept;
}

static Word compare_code(const void *a, const void *b)
{
    return VG_(memcmp)(&((const Instruction *)a)->traced, &((const Instruction *)b)->traced,
                       sizeof(TracedInstruction));
}

static Instruction *instruction_at(Addr pc, const TracedInstruction *traced, const Site *site)
{
    Instruction wanted = {.pc = pc, .traced = *traced};
    Instruction *found = VG_(HT_gen_lookup)(instructions, &wanted, compare_code);
    if (found)
        return found;
    found = VG_(malloc)("instruction", sizeof *found);
    *found = wanted;
    found->site = site;
    found->place = place_of_site(site);
    found->code_class = site->code_class;
    effects_decode(&found->effects, pc, traced);
    for (UInt i = 0; i < found->effects.output_count; i++)
        prune(pc, &found->effects.outputs[i]);
    prune(pc, &found->effects.decision);
    VG_(HT_add_node)(instructions, found);
    return found;
}

Bool program_prepare(TracedBlock *block, Addr *missing)
{
    Instruction **prepared = VG_(malloc)("prepared", block->count * sizeof *prepared);
    Addr pc = block->start;
    for (UInt i = 0; i < block->count; pc += block->instructions[i++].length) {
        const Site *site = program_site(pc);
        if (!site) {
            VG_(free)(prepared);
            *missing = pc;
            return False;
        }
        prepared[i] = instruction_at(pc, &block->instructions[i], site);
    }
    block->prepared = prepared;
    block->epoch = program_epoch;
    return True;
}
