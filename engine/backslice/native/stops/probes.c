#include "stops/probes.h"

#include "clock.h"
#include "control.h"
#include "guest.h"
#include "ir.h"
#include "script/edges.h"
#include "stops/hits.h"
#include "stops/watch.h"

/* An address with code probes has one of these for each. */
typedef struct Site {
    struct Site *next; /* this and the key are the hash table's */
    Addr address;
    struct Site *sibling;
    UInt probe;
} Site;

static void *spec_bytes;
static Probe *probes;
static UInt probe_count;
static VgHashTable *sites;
static UInt *line_probes;
static UInt line_count;

/* The places where a line will go on after a call or an interruption. */
static VgHashTable *resumptions;

/* A block can be left after its probes ran, and entered again at the same clock. */
static ULong first_unvisited;

void probes_hit(UInt index, const GuestState *state, Addr address, ULong clock)
{
    const Probe *probe = &probes[index];
    if (probe->spec->thread && probe->spec->thread != guest_thread)
        return;
    HitRecord record = {index, clock, guest_thread, address, 0, 0};
    ULong holds = 1;
    if (probe->programs[0].size && !bytecode_run(probe->programs[0], state, &holds))
        record.flags = HIT_CONDITION_FAILED;
    else if (!holds)
        return;
    ULong values[MAX_COLLECTED];
    UInt count = probe->spec->program_count - 1;
    for (UInt i = 0; i < count; i++)
        if (!bytecode_run(probe->programs[i + 1], state, &values[i]))
            record.failed_values |= 1ULL << i;
    hits_add(&record, values, count);
}

/* The stack pointer tells frames and threads apart. */
static UWord resumption_key(UInt index, Addr address, Addr sp)
{
    return (sp * 0x9e3779b97f4a7c15ULL + index) * 0xc2b2ae3d27d4eb4fULL + address;
}

static void expect_resumption(UInt index, Addr address, Addr sp)
{
    UWord key = resumption_key(index, address, sp);
    if (!ranges_contain(probes[index].ranges, address) || VG_(HT_lookup)(resumptions, key))
        return;
    VgHashNode *node = VG_(malloc)("resumption", sizeof *node);
    node->key = key;
    VG_(HT_add_node)(resumptions, node);
}

static Bool goes_on(const Probe *line, Addr address, ULong clock)
{
    /* The same address again is the next round of a `rep` instruction. */
    return line->next_clock == clock && clock > 0 && address >= line->last_address;
}

static void visit_line(UInt index, const GuestState *state, ULong clock)
{
    Probe *line = &probes[index];
    Addr address = state->guest_RIP;
    if (!goes_on(line, address, clock)) {
        void *resumed = VG_(HT_remove)(resumptions, resumption_key(index, address, state->guest_RSP));
        if (resumed)
            VG_(free)(resumed);
        else
            probes_hit(index, state, address, clock);
    }
    line->next_clock = clock + 1;
    line->last_address = address;
}

static void visit(const GuestState *state, ULong clock)
{
    if (clock < first_unvisited || clock < control_run.probes_from)
        return;
    first_unvisited = clock + 1;
    for (Site *site = VG_(HT_lookup)(sites, state->guest_RIP); site; site = site->sibling)
        probes_hit(site->probe, state, site->address, clock);
    for (UInt i = 0; i < line_count; i++)
        if (ranges_contain(probes[line_probes[i]].ranges, state->guest_RIP))
            visit_line(line_probes[i], state, clock);
}

void probes_visit_instruction(const GuestState *state)
{
    if (probe_count)
        visit(state, clock_now);
}

void probes_thread_interrupted(const GuestState *state)
{
    for (UInt i = 0; i < line_count; i++) {
        Probe *line = &probes[line_probes[i]];
        if (goes_on(line, state->guest_RIP, clock_now))
            expect_resumption(line_probes[i], state->guest_RIP, state->guest_RSP);
        line->next_clock = 0;
    }
}

static ULong visit_from_block(const GuestState *state, ULong clock)
{
    visit(state, clock);
    return control_report.reason;
}

/* A call or a return is about to leave the frame. `return_address` is 0 for a return. */
static void leave_frame(const GuestState *state, Addr return_address)
{
    for (UInt i = 0; i < line_count; i++) {
        Probe *line = &probes[line_probes[i]];
        if (return_address && ranges_contain(line->ranges, state->guest_RIP))
            expect_resumption(line_probes[i], return_address, state->guest_RSP);
        line->next_clock = 0;
    }
}

static Bool in_a_line(Addr address)
{
    for (UInt i = 0; i < line_count; i++)
        if (ranges_contain(probes[line_probes[i]].ranges, address))
            return True;
    return False;
}

Bool probes_cover(Addr address)
{
    return probe_count && (VG_(HT_lookup)(sites, address) || in_a_line(address));
}

Bool probes_visit_before(const GuestState *state, ULong clock, BlockEnd end, Addr next)
{
    if (visit_from_block(state, clock))
        return True;
    if (end != ENDS_PLAIN && in_a_line(state->guest_RIP))
        leave_frame(state, end == ENDS_IN_CALL ? next : 0);
    return False;
}

static void instrument_instruction(Builder *builder)
{
    const Block *block = builder->block;
    Addr address = block_address(block, builder->index);
    if (!probes_cover(address))
        return;
    IRSB *out = builder->out;
    ir_put(out, out->offsIP, ir_constant(address));
    IRExpr *stop = ir_call_for_result(out, "visit_from_block", visit_from_block,
                                      mkIRExprVec_2(IRExpr_GSPTR(), builder_clock(builder)));
    builder_leave_if(builder, ir_binary(out, Iop_CmpNE64, stop, ir_constant(0)));
    if (builder->index + 1 == block->count && block->end != ENDS_PLAIN && in_a_line(address)) {
        Addr return_address = block->end == ENDS_IN_CALL ? block_address(block, block->count) : 0;
        ir_call(out, NULL, "leave_frame", leave_frame,
                mkIRExprVec_2(IRExpr_GSPTR(), ir_constant(return_address)));
    }
}

const Instrumenter probes_instrumenter = {.before_instruction = instrument_instruction};

static const UChar *parse_probe(const UChar *next, Probe *probe)
{
    const ProbeSpec *spec = (const ProbeSpec *)next;
    *probe = (Probe){.spec = spec, .ranges = {(const AddressRange *)(spec + 1), spec->range_count}};
    probe->programs = VG_(malloc)("programs", spec->program_count * sizeof(Program));
    next = (const UChar *)(probe->ranges.range + spec->range_count);
    for (UInt i = 0; i < spec->program_count; i++) {
        probe->programs[i] = (Program){next + sizeof(ULong), *(const ULong *)next};
        next += sizeof(ULong) + probe->programs[i].size;
    }
    return next;
}

static void add_site(UInt index)
{
    Site *site = VG_(malloc)("site", sizeof *site);
    site->address = probes[index].ranges.range[0].start;
    site->probe = index;
    site->sibling = VG_(HT_remove)(sites, site->address);
    VG_(HT_add_node)(sites, site);
}

static void free_sites(void *first)
{
    for (Site *site = first, *sibling; site; site = sibling) {
        sibling = site->sibling;
        VG_(free)(site);
    }
}

static void discard_lines(void)
{
    for (UInt i = 0; i < line_count; i++) {
        Ranges ranges = probes[line_probes[i]].ranges;
        for (SizeT j = 0; j < ranges.count; j++)
            blocks_discard(ranges.range[j].start, ranges.range[j].end - ranges.range[j].start);
    }
}

static void discard_sites_not_in(VgHashTable *these, VgHashTable *others)
{
    VG_(HT_ResetIter)(these);
    for (Site *site; (site = VG_(HT_Next)(these));)
        if (!VG_(HT_lookup)(others, site->address))
            blocks_discard(site->address, 1);
}

void probes_replace(const void *specs, SizeT size)
{
    discard_lines();
    for (UInt i = 0; i < probe_count; i++)
        VG_(free)(probes[i].programs);
    if (resumptions)
        VG_(HT_destruct)(resumptions, VG_(free));
    resumptions = VG_(HT_construct)("resumptions");
    VgHashTable *old_sites = sites ? sites : VG_(HT_construct)("sites");
    sites = VG_(HT_construct)("sites");

    SizeT most = size / sizeof(ProbeSpec) + 1;
    probes = VG_(realloc)("probes", probes, most * sizeof *probes);
    line_probes = VG_(realloc)("lines", line_probes, most * sizeof *line_probes);
    spec_bytes = VG_(realloc)("specs", spec_bytes, size + 1);
    copy_bytes(spec_bytes, specs, size);
    probe_count = line_count = first_unvisited = 0;
    for (const UChar *next = spec_bytes; next < (UChar *)spec_bytes + size; probe_count++) {
        next = parse_probe(next, &probes[probe_count]);
        if (probes[probe_count].spec->kind == PROBE_CODE)
            add_site(probe_count);
        else if (probes[probe_count].spec->kind == PROBE_LINE)
            line_probes[line_count++] = probe_count;
    }

    discard_lines();
    discard_sites_not_in(old_sites, sites);
    discard_sites_not_in(sites, old_sites);
    VG_(HT_destruct)(old_sites, free_sites);
    watch_replace(probes, probe_count);
    edges_replace(probes, probe_count);
}
