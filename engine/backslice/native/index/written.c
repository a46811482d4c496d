/* Marks the cells of memory that are written, while edges are counted. */
#include "buffer.h"
#include "index/index.h"
#include "ir.h"

enum { WIDEST_PLAIN_STORE = 32, MOST_MARKS = 8 };

static UChar cells[CELL_COUNT] __attribute__((aligned(8)));

/* An address as a temporary and a distance from it. Stores to one frame or record share a mark. */
typedef struct {
    IRTemp base;
    Long offset;
} Sum;

static Buffer sums; /* by temporary */
static Sum marks[MOST_MARKS];
static UInt mark_count;

static Sum sum_of(const IRExpr *atom)
{
    return atom->tag == Iex_Const ? (Sum){IRTemp_INVALID, atom->Iex.Const.con->Ico.U64}
                                  : ((const Sum *)sums.data)[atom->Iex.RdTmp.tmp];
}

static void note_temporary(IRTemp temporary, const IRExpr *value)
{
    if (value->tag != Iex_Binop || value->Iex.Binop.arg2->tag != Iex_Const ||
        (value->Iex.Binop.op != Iop_Add64 && value->Iex.Binop.op != Iop_Sub64))
        return;
    Sum sum = sum_of(value->Iex.Binop.arg1);
    ULong term = value->Iex.Binop.arg2->Iex.Const.con->Ico.U64;
    sum.offset += value->Iex.Binop.op == Iop_Add64 ? term : -term;
    ((Sum *)sums.data)[temporary] = sum;
}

static Bool is_near_a_mark(Sum sum)
{
    enum { NEAR = WRITE_REACH - WIDEST_PLAIN_STORE };
    for (UInt i = 0; i < mark_count; i++)
        if (marks[i].base == sum.base && (ULong)sum.offset - marks[i].offset + NEAR <= 2 * NEAR)
            return True;
    if (mark_count < MOST_MARKS)
        marks[mark_count++] = sum;
    return False;
}

static void mark(IRSB *out, IRExpr *address)
{
    IRExpr *cell = ir_binary(out, Iop_Shr64, address, IRExpr_Const(IRConst_U8(__builtin_ctz(CELL_SIZE))));
    IRExpr *index = ir_binary(out, Iop_And64, cell, ir_constant(CELL_COUNT - 1));
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, ir_binary(out, Iop_Add64, index, ir_constant((Addr)cells)),
                                    IRExpr_Const(IRConst_U8(1))));
}

static void mark_store(Builder *builder, const IRStmt *statement)
{
    if (!counts_are_on())
        return;
    if (statement->tag == Ist_IMark && builder->index == 0) {
        sums.size = mark_count = 0;
        for (IRTemp each = 0; each < (IRTemp)builder->in->tyenv->types_used; each++)
            buffer_append(&sums, &(Sum){each, 0}, sizeof(Sum));
    } else if (statement->tag == Ist_WrTmp) {
        note_temporary(statement->Ist.WrTmp.tmp, statement->Ist.WrTmp.data);
    }
    MemoryAccess access;
    if (!ir_memory_access(builder->in, statement, &access) || !(access.access & ACCESS_WRITE) ||
        (access.size <= WIDEST_PLAIN_STORE && is_near_a_mark(sum_of(access.address))))
        return;
    mark(builder->out, access.address);
    for (Int done = WRITE_REACH; done < access.size; done += WRITE_REACH)
        mark(builder->out, ir_binary(builder->out, Iop_Add64, access.address, ir_constant(done)));
}

const Instrumenter written_instrumenter = {.after_statement = mark_store};

static void mark_span(Addr address, SizeT size)
{
    for (SizeT i = 0; i < min_of(size / CELL_SIZE + 2, CELL_COUNT); i++)
        cells[(address / CELL_SIZE + i) % CELL_COUNT] = 1;
}

static void mark_event(const Event *event)
{
    const void *payload = event + 1;
    if (!counts_are_on())
        return;
    if (event->kind == EVENT_MEMORY)
        mark_span(((const MemoryWrite *)payload)->address, event->size - sizeof(MemoryWrite));
    else if (event->kind == EVENT_MAP)
        mark_span(((const Mapping *)payload)->address, ((const Mapping *)payload)->size);
    else if (event->kind == EVENT_MOVE)
        mark_span(((const Move *)payload)->target, ((const Move *)payload)->size);
}

static Bool answer(const Header *header, const void *payload UNUSED, Int fd UNUSED)
{
    if (header->kind != REQUEST_TAKE_WRITTEN)
        return False;
    static UChar bits[CELL_COUNT / 8];
    for (UInt i = 0; i < sizeof bits; i++) {
        ULong *eight = (ULong *)cells + i;
        bits[i] = *eight * 0x0102040810204080ULL >> 56;
        *eight = 0;
    }
    control_reply(bits, sizeof bits);
    return True;
}

const Pass written_pass = {.answer = answer, .before_event = mark_event};
