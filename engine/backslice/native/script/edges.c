#include "script/edges.h"

#include "ir.h"

static const Probe *table;
static UInt *chosen;
static UInt chosen_count;
static Bool on_calls, on_returns;

static void passed_edge(const GuestState *state, ULong kind, Addr instruction, ULong clock)
{
    for (UInt i = 0; i < chosen_count; i++) {
        const Probe *probe = &table[chosen[i]];
        if (probe->spec->kind == kind &&
            (probe->ranges.count == 0 || ranges_contain(probe->ranges, instruction) ||
             ranges_contain(probe->ranges, state->guest_RIP)))
            probes_hit(chosen[i], state, instruction, clock);
    }
}

static void instrument_edge(Builder *builder)
{
    const Block *block = builder->block;
    Bool is_call = block->end == ENDS_IN_CALL;
    if (block->end == ENDS_PLAIN || !(is_call ? on_calls : on_returns))
        return;
    IRSB *out = builder->out;
    ir_put(out, out->offsIP, builder->in->next);
    ir_call(out, NULL, "passed_edge", passed_edge,
            mkIRExprVec_4(IRExpr_GSPTR(), ir_constant(is_call ? PROBE_CALL : PROBE_RETURN),
                          ir_constant(block_address(block, builder->index)),
                          builder_clock(builder)));
}

static Bool is_on(void) { return on_calls || on_returns; }

const Instrumenter edges_instrumenter = {.is_on = is_on,
                                         .end_block = instrument_edge};

void edges_replace(const Probe *probes, UInt count)
{
    Bool had_calls = on_calls, had_returns = on_returns;
    table = probes;
    chosen = VG_(realloc)("edges", chosen, (count + 1) * sizeof *chosen);
    chosen_count = 0;
    on_calls = on_returns = False;
    for (UInt i = 0; i < count; i++) {
        ULong kind = probes[i].spec->kind;
        if (kind == PROBE_CALL || kind == PROBE_RETURN)
            chosen[chosen_count++] = i;
        on_calls |= kind == PROBE_CALL;
        on_returns |= kind == PROBE_RETURN;
    }
    if (on_calls != had_calls || on_returns != had_returns)
        blocks_discard_all();
}
