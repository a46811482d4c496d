#include "chaos/sites.h"

#include "chaos/exchange.h"
#include "chaos/runners.h"

enum { INDEX_SIZE = 2 * MAX_SITES, MAX_DEPTH = 256, BITS_PER_CALL = 10 };

typedef struct {
    Addr sp;
    Addr return_address;
    ULong context; /* a hash of the last few calls, so that recursion has few contexts */
} Call;

/* Returns are not followed: a call is over once the stack pointer has passed it. */
typedef struct {
    UInt depth;
    Call calls[MAX_DEPTH];
} Calls;

static UInt *index_by_key;
static Calls *calls_by_thread[MAX_WAITERS];

/* The programs of one process tree lie at the same addresses. */
static ULong program_hash;

void sites_init(void)
{
    if (index_by_key)
        VG_(free)(index_by_key);
    index_by_key = VG_(calloc)("sites", INDEX_SIZE, sizeof *index_by_key);
    report->header.sites = 1; /* 0 stands for none */
    program_hash = 0;
    for (const HChar *letter = VG_(args_the_exename); *letter; letter++)
        program_hash = scramble(program_hash + *letter);
}

static Site *find_or_add(ULong name, Addr address, UInt flags)
{
    ULong key = scramble(name ^ program_hash) + flags;
    UInt slot = key % INDEX_SIZE;
    for (; index_by_key[slot]; slot = (slot + 1) % INDEX_SIZE)
        if (report->sites[index_by_key[slot]].key == key)
            return &report->sites[index_by_key[slot]];
    if (report->header.sites == MAX_SITES)
        return NULL;
    Site *site = &report->sites[report->header.sites];
    *site = (Site){.key = key, .address = address, .flags = flags};
    for (UInt i = 0; i < plan.orders; i++) {
        site->first_of |= (ULong)(planned_orders[i].first == key) << i;
        site->second_of |= (ULong)(planned_orders[i].second == key) << i;
    }
    index_by_key[slot] = report->header.sites++;
    return site;
}

Site *site_of_instruction(Addr pc, UInt flags) { return find_or_add(pc, pc, flags); }

/* Those of the running thread that are still in progress, with the stack pointer at `sp`. */
static Calls *calls_above(Addr sp)
{
    Calls **calls = &calls_by_thread[running - runners];
    if (!*calls)
        *calls = VG_(calloc)("calls", 1, sizeof **calls);
    while ((*calls)->depth && (*calls)->calls[(*calls)->depth - 1].sp < sp)
        (*calls)->depth--;
    return *calls;
}

static const Call *innermost(const Calls *calls)
{
    return calls->depth ? &calls->calls[calls->depth - 1] : NULL;
}

Site *site_in_context(Addr pc, UInt flags, Addr sp)
{
    const Call *call = innermost(calls_above(sp));
    if (!(flags & SITE_IN_RUNTIME))
        return find_or_add((call ? call->context : 0) + scramble(pc), pc, flags);
    if (!call)
        return NULL;
    ULong name = call->context + (flags & SITE_ATOMIC ? scramble(pc) : 0);
    return find_or_add(name, call->return_address - 1, flags);
}

void sites_note_call(Addr return_address, Addr sp)
{
    Calls *calls = calls_above(sp + 1);
    calls->depth -= calls->depth == MAX_DEPTH;
    ULong outer = calls->depth ? innermost(calls)->context : 0;
    calls->calls[calls->depth++] =
        (Call){sp, return_address, outer << BITS_PER_CALL ^ scramble(return_address)};
}

void sites_forget_calls(ThreadId tid)
{
    if (calls_by_thread[tid])
        calls_by_thread[tid]->depth = 0;
}

Addr sites_caller_sp(Addr sp)
{
    const Call *call = innermost(calls_above(sp));
    return call ? call->sp : sp;
}

void sites_write_path(ThreadId tid, const Site *site, ULong *path, UInt length)
{
    const Calls *calls = calls_by_thread[tid];
    UInt depth = calls ? calls->depth : 0;
    while (depth && calls->calls[depth - 1].sp < VG_(get_SP)(tid))
        depth--;
    path[0] = site->address;
    for (UInt i = 1; i < length; i++)
        path[i] = i <= depth ? calls->calls[depth - i].return_address - 1 : 0;
}
