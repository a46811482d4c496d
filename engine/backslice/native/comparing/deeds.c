#include "comparing/deeds.h"

#include "buffer.h"
#include "comparing/protocol.h"
#include "guest.h"
#include "ir.h"

#define ANY_ADDRESS 0xadd2e55add2e55adULL

enum { LOWEST_ADDRESS = 1 << 16, WIDEST_ACCESS = 32 };

typedef struct {
    Addr top;   /* the stack pointer at its entry */
    ULong line; /* the key of its latest */
} Call;

typedef struct {
    Buffer calls;
    Bool is_ignored;
} Thread;

static Buffer sites, threads, reply;
static SizeT latest_run; /* its place in the reply */

static Bool is_on(void) { return sites.size != 0; }
static Thread *thread_numbered(ULong number) { return buffer_item(&threads, number, sizeof(Thread)); }
static Call *innermost(const Thread *thread) { return (Call *)(thread->calls.data + thread->calls.size) - 1; }

static void add(Deed deed)
{
    if (!reply.size || ((DeedRun *)(reply.data + latest_run))->thread != guest_thread) {
        latest_run = reply.size;
        buffer_append(&reply, &(DeedRun){guest_thread, 0}, sizeof(DeedRun));
    }
    if (reply.size + sizeof deed > reply.capacity)
        reply.size = (UChar *)buffer_grow(&reply, sizeof deed) - reply.data;
    *(Deed *)(reply.data + reply.size) = deed;
    reply.size += sizeof deed;
    ((DeedRun *)(reply.data + latest_run))->count++;
}

static ULong key_of(const Thread *thread, ULong loops, ULong number)
{
    return thread->calls.size / sizeof(Call) << CALLS_SHIFT | loops << LOOPS_SHIFT | number;
}

static void visit(const DeedSite *site, Addr sp, ULong clock)
{
    Thread *thread = thread_numbered(guest_thread);
    if (thread->is_ignored)
        return;
    if (!thread->calls.size)
        buffer_append(&thread->calls, &(Call){-1, 0}, sizeof(Call));
    while (innermost(thread)->top < sp + (site->call != 0)) /* a tail call replaces its caller */
        thread->calls.size -= sizeof(Call);
    if (site->call) {
        UChar loops = innermost(thread)->line >> LOOPS_SHIFT;
        add((Deed){key_of(thread, loops, site->call), 0, 0, clock, site->address});
        innermost(thread)->line &= -1ULL << LOOPS_SHIFT; /* so that the return to it is listed */
        buffer_append(&thread->calls, &(Call){sp, 0}, sizeof(Call));
    }
    ULong line = key_of(thread, site->loops, site->line);
    if (site->is_head || innermost(thread)->line != line)
        add((Deed){line - (site->is_head << LOOPS_SHIFT), site->line_value, 0, clock, site->address});
    innermost(thread)->line = line;
}

static Bool is_address(ULong value)
{
    return value >= LOWEST_ADDRESS && guest_accessible(value, 1, VKI_PROT_NONE);
}

static void accessed(ULong loops, ULong number, Addr address, ULong size, ULong clock)
{
    const Thread *thread = thread_numbered(guest_thread);
    for (ULong done = 0; done < size && !thread->is_ignored; done += sizeof(ULong)) {
        ULong part = min_of(size - done, sizeof(ULong)), value = 0;
        for (ULong i = part; i--;)
            value = value << 8 | ((const UChar *)address)[done + i];
        ULong compared = part == sizeof(Addr) && is_address(value) ? ANY_ADDRESS : value;
        ULong key = key_of(thread, loops, done / sizeof(ULong) << WORD_SHIFT | number);
        add((Deed){key, compared, value, clock + 1, part << SIZE_SHIFT | (address + done)});
    }
}

static const DeedSite *site_at(Addr address)
{
    const DeedSite *all = (const DeedSite *)sites.data;
    SizeT low = 0, high = sites.size / sizeof *all;
    while (high - low > 1) {
        SizeT middle = (low + high) / 2;
        *(all[middle].address <= address ? &low : &high) = middle;
    }
    return all[low].address == address ? &all[low] : NULL;
}

static void instrument(Builder *builder, const IRStmt *statement)
{
    const DeedSite *site = is_on() ? site_at(block_address(builder->block, builder->index)) : NULL;
    MemoryAccess access;
    if (site && site->line && statement->tag == Ist_IMark) {
        ir_call(builder->out, NULL, "visit", visit,
                mkIRExprVec_3(ir_constant((Addr)site), ir_stack_pointer(builder->out),
                              builder_clock(builder)));
    } else if (site && ir_memory_access(builder->in, statement, &access) && access.size <= WIDEST_ACCESS) {
        ULong number = access.access & ACCESS_WRITE ? site->write : site->read;
        if (number)
            ir_call(builder->out, access.guard, "accessed", accessed,
                    mkIRExprVec_5(ir_constant(site->loops), ir_constant(number), access.address,
                                  ir_constant(access.size), builder_clock(builder)));
    }
}

const Instrumenter deeds_instrumenter = {.is_on = is_on, .after_statement = instrument};

static Bool answer(const Header *header, const void *payload, Int fd UNUSED)
{
    if (header->kind == REQUEST_LIST_DEEDS) {
        buffer_append(&sites, payload, header->size);
        blocks_discard_all();
        control_reply(NULL, 0);
    } else if (header->kind == REQUEST_IGNORE_THREADS) {
        for (SizeT i = 0; i < header->size / sizeof(ULong); i++)
            thread_numbered(((const ULong *)payload)[i])->is_ignored = True;
        control_reply(NULL, 0);
    } else if (header->kind == REQUEST_TAKE_DEEDS) {
        control_reply(reply.data, reply.size);
        reply.size = 0;
    } else {
        return False;
    }
    return True;
}

const Pass deeds_pass = {.answer = answer};
