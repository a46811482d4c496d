#include "chaos/sites.h"

#include "calls.h"
#include "chaos/exchange.h"
#include "chaos/runners.h"

enum { INDEX_SIZE = 2 * MAX_SITES, BITS_PER_CALL = 10 };

typedef struct {
    Addr slot;
    Addr return_address;
    ULong context; /* a hash of the last few calls, so that recursion has few contexts */
} Call;

typedef CALL_STACK(Call) Calls;

static UInt *index_by_key;
static Buffer calls_by_thread;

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

static Calls *calls_above(ThreadId tid, Addr sp)
{
    Calls *calls = calls_of_thread(&calls_by_thread, tid, sizeof(Call));
    calls_unwind(calls, sp);
    return calls;
}

Site *site_in_context(Addr pc, UInt flags, Addr sp)
{
    const Calls *calls = calls_above(running - runners, sp);
    const Call *call = calls->top;
    if (!(flags & SITE_IN_RUNTIME))
        return find_or_add(call->context + scramble(pc), pc, flags);
    if (!calls_are_open(calls))
        return NULL;
    ULong name = call->context + (flags & SITE_ATOMIC ? scramble(pc) : 0);
    return find_or_add(name, call->return_address - 1, flags);
}

void sites_note_call(Addr slot, Addr return_address)
{
    Calls *calls = calls_above(running - runners, slot + 1);
    ULong context = calls->top->context << BITS_PER_CALL ^ scramble(return_address);
    *calls_push(calls) = (Call){slot, return_address, context};
}

void sites_forget_calls(ThreadId tid) { calls_above(tid, ABOVE_ALL_SLOTS); }

Addr sites_caller_sp(Addr sp)
{
    const Calls *calls = calls_above(running - runners, sp);
    return calls_are_open(calls) ? calls->top->slot : sp;
}

void sites_write_path(ThreadId tid, const Site *site, ULong *path, UInt length)
{
    Calls calls = *calls_above(tid, 0);
    calls_unwind(&calls, VG_(get_SP)(tid));
    path[0] = site->address;
    for (UInt i = 1; i < length; i++)
        path[i] = calls_are_open(&calls) ? (calls.top--)->return_address - 1 : 0;
}
