#include "clock.h"
#include "guest.h"
#include "ir.h"
#include "replay/events.h"
#include "slicing/trace.h"

UChar *trace_area;

static Bool tracing;
static UChar *cursor;
static UChar *limit;
static ULong advancing; /* all ones, or 0 while the trace is thrown away */

/* The block being translated. */
static struct {
    TracedBlock *entry;
    IRExpr *cursor;
    IRExpr *advancing;
    UInt words;
    ULong committed;
    Int position; /* of the statement being copied */
    IRTemp choices[MAX_ITEMS];
    UInt choice_count;
} block;

static void begin_block(Builder *builder)
{
    SizeT size = sizeof(TracedBlock) + builder->block->count * sizeof(TracedInstruction);
    ULong offset = sizeof(ULong) + __atomic_fetch_add((ULong *)trace_area, size, __ATOMIC_RELAXED);
    tl_assert2(offset + size <= CATALOG_SIZE, "the run has too much code to slice");
    block.entry = (TracedBlock *)(trace_area + offset);
    block.entry->start = builder->block->start;
    block.entry->count = builder->block->count;
    block.cursor = ir_load(builder->out, Ity_I64, ir_constant((Addr)&cursor));
    block.advancing = ir_load(builder->out, Ity_I64, ir_constant((Addr)&advancing));
    block.words = block.committed = block.position = 0;
}

static void store_word(IRSB *out, IRExpr *value)
{
    IRExpr *address = ir_binary(out, Iop_Add64, block.cursor, ir_constant(8 * block.words));
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, address, value));
}

/* Makes the trace whole, should the block be left after this instruction. */
static void commit(Builder *builder)
{
    Trailer trailer = {(UChar *)block.entry - trace_area, builder->index + 1,
                       block.entry->instructions[builder->index].item_count};
    ULong word;
    __builtin_memcpy(&word, &trailer, sizeof word);
    if (word == block.committed)
        return;
    block.committed = word;
    IRSB *out = builder->out;
    store_word(out, ir_constant(word));
    IRExpr *size = ir_binary(out, Iop_And64, block.advancing, ir_constant(8 * (block.words + 1)));
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, ir_constant((Addr)&cursor),
                                    ir_binary(out, Iop_Add64, block.cursor, size)));
}

static void add_item(Builder *builder, UChar item, IRExpr *value, IRExpr *guard)
{
    TracedInstruction *instruction = &block.entry->instructions[builder->index];
    if (instruction->item_count == MAX_ITEMS)
        return;
    instruction->items[instruction->item_count++] = item;
    if (guard)
        value = ir_bind(builder->out, IRExpr_ITE(guard, value, ir_constant(0)));
    store_word(builder->out, value);
    block.words++;
}

static void add_choice(Builder *builder, IRExpr *condition)
{
    if (condition->tag != Iex_RdTmp || block.choice_count == MAX_ITEMS)
        return;
    for (UInt i = 0; i < block.choice_count; i++)
        if (block.choices[i] == condition->Iex.RdTmp.tmp)
            return;
    block.choices[block.choice_count++] = condition->Iex.RdTmp.tmp;
    add_item(builder, ITEM_CHOICE, ir_bind(builder->out, IRExpr_Unop(Iop_1Uto64, condition)), NULL);
}

static IRExpr *was_expected(IRSB *out, IRTemp old, IRExpr *expected)
{
    IROp op = Iop_CasCmpEQ8 + (typeOfIRTemp(out->tyenv, old) - Ity_I8);
    return ir_binary(out, op, IRExpr_RdTmp(old), expected);
}

static IRExpr *swap_succeeded(IRSB *out, const IRCAS *swap)
{
    IRExpr *low = was_expected(out, swap->oldLo, swap->expdLo);
    if (!swap->expdHi)
        return low;
    return ir_binary(out, Iop_And1, low, was_expected(out, swap->oldHi, swap->expdHi));
}

static void before_statement(Builder *builder, const IRStmt *statement)
{
    if (!tracing)
        return;
    if (statement->tag == Ist_IMark) {
        if (builder->index == 0)
            begin_block(builder);
        TracedInstruction *instruction = &block.entry->instructions[builder->index];
        instruction->length = min_of(statement->Ist.IMark.len, sizeof instruction->code);
        VG_(memcpy)(instruction->code, (const void *)statement->Ist.IMark.addr,
                    instruction->length);
        block.choice_count = 0;
    } else if (statement->tag == Ist_Exit) {
        commit(builder);
    }
}

static void after_statement(Builder *builder, const IRStmt *statement)
{
    if (!tracing)
        return;
    MemoryAccess access;
    if (ir_memory_access(builder->in, statement, &access)) {
        if (access.access & ACCESS_READ)
            add_item(builder, access_item(ITEM_READ, access.size), access.address, access.guard);
        if (statement->tag == Ist_CAS)
            access.guard = swap_succeeded(builder->out, statement->Ist.CAS.details);
        if (access.access & ACCESS_WRITE)
            add_item(builder, access_item(ITEM_WRITE, access.size), access.address, access.guard);
    } else if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_ITE) {
        add_choice(builder, statement->Ist.WrTmp.data->Iex.ITE.cond);
    }
    if (!builder->block->careful)
        return;
    /* A careful block can be left before any instruction. */
    const IRSB *in = builder->in;
    while (in->stmts[block.position] != statement)
        block.position++;
    if (++block.position < in->stmts_used && in->stmts[block.position]->tag == Ist_IMark)
        commit(builder);
}

static void end_block(Builder *builder)
{
    if (tracing)
        commit(builder);
}

static Bool is_on(void) { return tracing; }

const Instrumenter trace_instrumenter = {.is_on = is_on,
                                         .before_statement = before_statement,
                                         .after_statement = after_statement,
                                         .end_block = end_block};

/* A data file's mapping is logged as zeros, and then those of its pages that are not. */
static UInt origin_of(const Mapping *mapping)
{
    const Syscall *call = events_current_call();
    if (mapping->file)
        return END_FILE;
    if (!call || call->number == __NR_brk || call->number == __NR_mremap || call->number == __NR_shmat)
        return END_FRESH_MEMORY;
    if (call->number != __NR_mmap)
        return END_DISCARDED;
    if (!(call->arg[3] & VKI_MAP_ANONYMOUS))
        return END_FILE;
    return guest_accessible(mapping->address, 1, VKI_PROT_READ) ? END_DISCARDED : END_FRESH_MEMORY;
}

static void trace_event(const Event *event)
{
    if (!advancing)
        return;
    const ULong *payload = (const ULong *)(event + 1);
    const Syscall *call = events_current_call();
    TracedEvent traced = {.clock = clock_now, .thread = event->thread, .kind = event->kind};
    switch (event->kind) {
    case EVENT_SWITCH:
    case EVENT_THREAD_START:
        traced.word[0] = guest_thread;
        break;
    case EVENT_UNRECORDED: /* the contents come with the mapping, however late they are logged */
        if (call && (call->number == __NR_mmap || call->number == __NR_shmat))
            return;
        traced = (TracedEvent){.clock = clock_now, .thread = event->thread, .kind = EVENT_MAP};
        VG_(memcpy)(traced.word, payload, sizeof(Span));
        traced.word[2] = END_FILE;
        break;
    case EVENT_MEMORY:
        if (((const MemoryWrite *)payload)->cause == CAUSE_FIRST_TOUCH)
            return;
        traced.word[0] = ((const MemoryWrite *)payload)->address;
        traced.word[1] = event->size - sizeof(MemoryWrite);
        traced.word[2] = ((const MemoryWrite *)payload)->cause;
        break;
    case EVENT_MAP:
        VG_(memcpy)(traced.word, payload, sizeof(Span));
        traced.word[2] = origin_of((const Mapping *)payload);
        break;
    case EVENT_MOVE:
    case EVENT_SIGNAL:
    case EVENT_SYSCALL:
        VG_(memcpy)(traced.word, payload, sizeof traced.word);
        break;
    case EVENT_FAULT:
        traced.word[0] = ((const Fault *)payload)->pc;
        break;
    case EVENT_SKIP:
        break;
    default:
        return;
    }
    tl_assert(cursor + sizeof traced <= limit);
    *(TracedEvent *)cursor = traced;
    cursor += sizeof traced;
}

static void share_area(const TraceArea *area, Int fd)
{
    SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(
        area->size, VKI_PROT_READ | VKI_PROT_WRITE, fd, 0);
    VG_(close)(fd);
    trace_area = sr_isError(mapped) ? NULL : (UChar *)sr_Res(mapped);
    control_reply(&trace_area, sizeof trace_area);
}

static void trace_to(const TraceTarget *target)
{
    ULong end = tracing ? cursor - trace_area : 0;
    if (!tracing)
        blocks_discard_all();
    tracing = True;
    cursor = trace_area + (target->offset ? target->offset : CATALOG_SIZE);
    limit = trace_area + target->limit;
    advancing = target->offset ? ~0ULL : 0;
    control_reply(&end, sizeof end);
}

static Bool answer(const Header *header, const void *payload, Int fd)
{
    if (header->kind == REQUEST_SHARE_TRACE)
        share_area(payload, fd);
    else if (header->kind == REQUEST_TRACE)
        trace_to(payload);
    else
        return False;
    return True;
}

const Pass trace_pass = {.answer = answer, .before_event = trace_event};
