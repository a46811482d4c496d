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

typedef struct Known {
    struct Known *next; /* this and the key are the hash table's */
    Addr pc;
    const TracedInstruction *traced;
    Instruction *instruction;
} Known;

static Word compare_code(const void *a, const void *b)
{
    return VG_(memcmp)(((const Known *)a)->traced, ((const Known *)b)->traced,
                       sizeof(TracedInstruction));
}

static void *allocate_for_good(SizeT size)
{
    enum { CHUNK = 1 << 20 };
    static UChar *next, *end;
    if (size > (SizeT)(end - next)) {
        next = VG_(calloc)("instructions", 1, CHUNK);
        end = next + CHUNK;
    }
    next += size;
    return next - size;
}

/* Either the flags or the others. Returns how many. */
static UInt copy_outputs(Product *to, const Effects *effects, Bool flags)
{
    UInt count = 0;
    for (UInt i = 0; i < effects->output_count; i++) {
        const Operand *written = &effects->outputs[i].to;
        if (flags == (written->item == REGISTER_ITEM && written->offset >= PLACE_CARRY &&
                      written->offset + written->size <= PLACE_FLAGS + 1))
            to[count++] = effects->outputs[i];
    }
    return count;
}

static Instruction *decode(Addr pc, const TracedInstruction *traced, const Site *site)
{
    Effects effects;
    effects_decode(&effects, pc, traced);
    Instruction *made = allocate_for_good(sizeof *made + effects.output_count * sizeof(Product));
    *made = (Instruction){.place = place_of_site(site),
                          .enter = site->enter,
                          .item_count = traced->item_count,
                          .code_class = site->code_class,
                          .is_simple = effects.transfer <= JUMPS && !effects.repeats &&
                                       effects.output_count <= SIMPLE_OUTPUTS,
                          .effects = effects,
                          .pc = pc,
                          .site = site,
                          .traced = traced};
    made->count_before_flags = copy_outputs(made->outputs, &effects, False);
    copy_outputs(made->outputs + made->count_before_flags, &effects, True);
    made->effects.outputs = made->outputs;
    for (UInt i = 0; i <= effects.output_count; i++) {
        Product *output = i < effects.output_count ? &made->outputs[i] : &made->effects.decision;
        prune(pc, output);
        Operand *scattered = output->operands;
        SizeT size = output->operand_count * sizeof *scattered;
        output->operands = VG_(memcpy)(allocate_for_good(size), scattered, size);
        VG_(free)(scattered);
    }
    return made;
}

static Instruction *instruction_at(Addr pc, const TracedInstruction *traced, const Site *site)
{
    Known *known =
        VG_(HT_gen_lookup)(instructions, &(Known){.pc = pc, .traced = traced}, compare_code);
    if (!known) {
        known = VG_(malloc)("instruction", sizeof *known);
        *known = (Known){NULL, pc, traced, decode(pc, traced, site)};
        VG_(HT_add_node)(instructions, known);
    }
    return known->instruction;
}

Bool program_prepare(TracedBlock *block, Addr *missing)
{
    Instruction *prepared[block->count];
    Addr pc = block->start;
    for (UInt i = 0; i < block->count; pc += block->instructions[i++].length) {
        const Site *site = program_site(pc);
        if (!site) {
            *missing = pc;
            return False;
        }
        prepared[i] = instruction_at(pc, &block->instructions[i], site);
    }
    block->prepared = VG_(memcpy)(allocate_for_good(sizeof prepared), prepared, sizeof prepared);
    block->epoch = program_epoch;
    return True;
}
