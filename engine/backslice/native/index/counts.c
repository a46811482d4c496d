/* Counts how often each edge of the code is taken.

   A block counts its arrivals at each place where it can be left. Those that did not arrive at the
   next such place took the edge, so generated code never looks at a condition. */
#include "buffer.h"
#include "guest.h"
#include "index/index.h"
#include "ir.h"

enum { NO_EDGE = ~0U, CACHED_JUMPS = 1 << 12 };

typedef struct {
    CountedEdge edge;
    UInt recent; /* not yet in its count */
} Edge;

typedef struct EdgeNumber {
    struct EdgeNumber *next; /* this and the key are the hash table's */
    UWord key;
    UInt number;
} EdgeNumber;

typedef struct {
    UInt arrivals;
    UInt edge;
    Bool falls_on; /* whoever does not leave here arrives at the next */
} WayOut;

typedef struct Translation {
    struct Translation *next; /* this and the key are the hash table's */
    Addr start;
    UInt count;
    WayOut ways[];
} Translation;

/* An indirect jump has an edge for each target. */
typedef struct {
    Addr target;
    UInt any_target; /* the edge that stands for them all */
    UInt times;      /* not yet credited */
} Jump;

static VgHashTable *translations, *edge_numbers;
static Buffer edge_table;
static Jump cached_jumps[CACHED_JUMPS];
static UInt wanted_thread;

/* The block being translated, and the first of its instructions that no edge holds yet. */
static Translation *translation;
static UInt first_uncounted;

Bool counts_are_on(void) { return translations != NULL; }
static Edge *edges(void) { return (Edge *)edge_table.data; }
static UInt edge_count(void) { return edge_table.size / sizeof(Edge); }
static Bool thread_is_wanted(void) { return !wanted_thread || wanted_thread == guest_thread; }

static UInt number_of(CountedEdge edge)
{
    UWord key = (edge.start * 31 + edge.last) * 31 + edge.target;
    for (const EdgeNumber *known; (known = VG_(HT_lookup)(edge_numbers, key)); key++)
        if (!VG_(memcmp)(&edges()[known->number].edge, &edge, offsetof(CountedEdge, count)))
            return known->number;
    EdgeNumber *added = VG_(malloc)("edge", sizeof *added);
    *added = (EdgeNumber){NULL, key, edge_count()};
    VG_(HT_add_node)(edge_numbers, added);
    edge.count = 0;
    buffer_append(&edge_table, &(Edge){edge, 0}, sizeof(Edge));
    return added->number;
}

static void credit_edges(Translation *block)
{
    for (WayOut *way = block->ways; way < block->ways + block->count; way++) {
        if (way->arrivals && way->edge != NO_EDGE && thread_is_wanted())
            edges()[way->edge].recent += way->arrivals - (way->falls_on ? way[1].arrivals : 0);
        way->arrivals = 0;
    }
}

static void credit_jump(Jump *jump)
{
    if (jump->times && thread_is_wanted()) {
        CountedEdge edge = edges()[jump->any_target].edge;
        edge.target = jump->target;
        UInt number = number_of(edge);
        edges()[number].recent += jump->times;
    }
    jump->times = 0;
}

static void credit_all_edges(void)
{
    VG_(HT_ResetIter)(translations);
    for (Translation *each; (each = VG_(HT_Next)(translations));)
        credit_edges(each);
    for (UInt i = 0; i < CACHED_JUMPS; i++)
        credit_jump(&cached_jumps[i]);
}

static __attribute__((noinline)) void replace_jump(Jump *jump, UInt any_target, Addr target)
{
    credit_jump(jump);
    *jump = (Jump){target, any_target, 1};
}

static void jumped(ULong any_target, Addr target)
{
    Jump *jump = &cached_jumps[(target + 61 * any_target) % CACHED_JUMPS];
    if (LIKELY(jump->target == target && jump->any_target == any_target))
        jump->times++;
    else
        replace_jump(jump, any_target, target);
}

static void begin_translation(const Builder *builder)
{
    UInt most = builder->block->count + 1;
    for (Int i = 0; i < builder->in->stmts_used; i++)
        most += builder->in->stmts[i]->tag == Ist_Exit;
    Translation *replaced = VG_(HT_remove)(translations, builder->block->start);
    if (replaced) {
        credit_edges(replaced);
        VG_(free)(replaced);
    }
    translation = VG_(calloc)("counts", 1, sizeof *translation + most * sizeof(WayOut));
    translation->start = builder->block->start;
    VG_(HT_add_node)(translations, translation);
    first_uncounted = 0;
}

/* Of the instructions up to, but not including, the one at `end`. */
static UInt edge_to(const Builder *builder, UInt end, Addr target, UInt kind)
{
    const Block *block = builder->block;
    return number_of((CountedEdge){block_address(block, first_uncounted), block_address(block, end - 1),
                                   block_address(block, end), target, kind, 0});
}

static void add_way_out(Builder *builder, UInt edge, Bool falls_on)
{
    IRSB *out = builder->out;
    WayOut *way = &translation->ways[translation->count++];
    *way = (WayOut){0, edge, falls_on};
    IRExpr *counter = ir_constant((Addr)&way->arrivals);
    IRExpr *more = ir_binary(out, Iop_Add32, ir_load(out, Ity_I32, counter), IRExpr_Const(IRConst_U32(1)));
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, counter, more));
}

static void count_exit(Builder *builder, const IRStmt *statement)
{
    if (!counts_are_on())
        return;
    if (statement->tag == Ist_IMark && builder->index == 0)
        begin_translation(builder);
    if (statement->tag == Ist_Exit)
        add_way_out(builder, edge_to(builder, builder->index + 1, statement->Ist.Exit.dst->Ico.U64, EDGE_JUMP),
                    True);
}

/* A careful block can be left before any instruction, so each is an edge of its own. */
static void count_careful_instruction(Builder *builder)
{
    if (!counts_are_on() || !builder->block->careful || builder->index == 0)
        return;
    Addr here = block_address(builder->block, builder->index);
    add_way_out(builder, edge_to(builder, builder->index, here, EDGE_JUMP), False);
    first_uncounted = builder->index;
}

static void count_end(Builder *builder)
{
    if (!counts_are_on())
        return;
    const Block *block = builder->block;
    IRExpr *next = builder->in->next;
    UInt kind = block->end == ENDS_IN_CALL ? EDGE_CALL : block->end == ENDS_IN_RETURN ? EDGE_RETURN : EDGE_JUMP;
    Bool is_direct = next->tag == Iex_Const;
    UInt edge = edge_to(builder, block->count, is_direct ? next->Iex.Const.con->Ico.U64 : 0, kind);
    if (is_direct || kind != EDGE_JUMP) {
        add_way_out(builder, edge, False);
        return;
    }
    if (translation->count && translation->ways[translation->count - 1].falls_on)
        add_way_out(builder, NO_EDGE, False);
    ir_call(builder->out, NULL, "jumped", jumped, mkIRExprVec_2(ir_constant(edge), next));
}

const Instrumenter counts_instrumenter = {.is_on = counts_are_on,
                                          .between_instructions = count_careful_instruction,
                                          .before_statement = count_exit,
                                          .end_block = count_end};

static void start_counting(const ThreadQuery *query)
{
    wanted_thread = query->thread;
    translations = VG_(HT_construct)("counts");
    edge_numbers = VG_(HT_construct)("edges");
    blocks_discard_all();
    control_reply(NULL, 0);
}

static void send_counts(void)
{
    credit_all_edges();
    UInt *numbers = VG_(malloc)("counts", 2 * sizeof(UInt) * edge_count() + 1), taken = 0;
    for (UInt number = 0; number < edge_count(); number++)
        if (edges()[number].recent)
            numbers[taken++] = number;
    for (UInt i = 0; i < taken; i++) {
        Edge *each = &edges()[numbers[i]];
        each->edge.count += numbers[taken + i] = each->recent;
        each->recent = 0;
    }
    control_reply(numbers, 2 * sizeof(UInt) * taken);
    VG_(free)(numbers);
}

static void send_edges(void)
{
    Buffer reply = {0};
    for (UInt number = 0; number < edge_count(); number++)
        buffer_append(&reply, &edges()[number].edge, sizeof(CountedEdge));
    control_reply(reply.data, reply.size);
    VG_(free)(reply.data);
}

static Bool answer(const Header *header, const void *payload, Int fd UNUSED)
{
    if (header->kind == REQUEST_COUNT)
        start_counting(payload);
    else if (header->kind == REQUEST_TAKE_COUNTS)
        send_counts();
    else if (header->kind == REQUEST_TAKE_EDGES)
        send_edges();
    else
        return False;
    return True;
}

static void notice_switch(const Event *event)
{
    if (event->kind == EVENT_SWITCH && wanted_thread &&
        (guest_thread == wanted_thread) != (event->thread == wanted_thread))
        credit_all_edges();
}

const Pass counts_pass = {.answer = answer, .before_event = notice_switch};
