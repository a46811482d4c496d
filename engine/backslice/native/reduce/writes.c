/* Remembers which bytes instructions write, so that a replay can skip those instructions. */
#include "guest.h"
#include "ir.h"
#include "reduce/protocol.h"
#include "reduce/reduce.h"
#include "reduce/reply.h"

typedef struct Page {
    struct Page *next; /* this and the key are the hash table's */
    Addr address;
    UChar written[VKI_PAGE_SIZE];
} Page;

static Bool instrumented;
static VgHashTable *pages; /* NULL unless we are tracking */
static Page *latest;

static void note_write(Addr address, ULong size)
{
    for (Addr end = address + size; pages && address < end; address++) {
        if (!latest || latest->address != VG_PGROUNDDN(address))
            latest = VG_(HT_lookup)(pages, VG_PGROUNDDN(address));
        if (!latest) {
            latest = VG_(calloc)("page", 1, sizeof *latest);
            latest->address = VG_PGROUNDDN(address);
            VG_(HT_add_node)(pages, latest);
        }
        latest->written[address % VKI_PAGE_SIZE] = True;
    }
}

static void instrument_store(Builder *builder, const IRStmt *statement)
{
    MemoryAccess access;
    if (instrumented && ir_memory_access(builder->in, statement, &access) &&
        access.access & ACCESS_WRITE)
        ir_call(builder->out, access.guard, "note_write", note_write,
                mkIRExprVec_2(access.address, ir_constant(access.size)));
}

static void follow_move(const Event *event)
{
    if (!pages || event->kind != EVENT_MOVE)
        return;
    const Move *move = (const Move *)(event + 1);
    for (SizeT done = 0; done < move->size; done += VKI_PAGE_SIZE) {
        const Page *source = VG_(HT_lookup)(pages, move->source + done);
        for (SizeT i = 0; source && i < VKI_PAGE_SIZE; i++)
            if (source->written[i])
                note_write(move->target + done + i, 1);
    }
}

static void forget(void)
{
    if (pages)
        VG_(HT_destruct)(pages, VG_(free));
    pages = NULL;
    latest = NULL;
}

static void describe_page(ULong clock, const Page *page)
{
    if (!guest_accessible(page->address, 1, VKI_PROT_NONE))
        return;
    for (SizeT first = 0, end; first < VKI_PAGE_SIZE; first = end + 1) {
        for (end = first; end < VKI_PAGE_SIZE && page->written[end];)
            end++;
        if (first < end)
            reply_add_contents(clock, CAUSE_SKIPPED_CODE, page->address + first, end - first, False);
    }
}

static Bool answer(const Header *header, const void *payload, Int fd UNUSED)
{
    if (header->kind == REDUCE_TRACK_WRITES) {
        if (!instrumented)
            blocks_discard_all();
        instrumented = True;
        forget();
        pages = VG_(HT_construct)("written");
    } else if (header->kind == REDUCE_TAKE_WRITES) {
        VG_(HT_ResetIter)(pages);
        for (const Page *page; (page = VG_(HT_Next)(pages));)
            describe_page(((const ImageRequest *)payload)->clock, page);
        forget();
    } else {
        return False;
    }
    reply_send(NULL, 0);
    return True;
}

const Pass writes_pass = {.answer = answer, .before_event = follow_move};
static Bool is_on(void) { return instrumented; }

const Instrumenter writes_instrumenter = {.is_on = is_on,
                                          .after_statement = instrument_store};
