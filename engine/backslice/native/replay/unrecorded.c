#include "replay/unrecorded.h"

#include "pub_tool_oset.h"

static OSet *spans; /* of Span, disjoint */
static Bool faulting;

/* Finds any span that holds the address, or else the place of the next. */
static Word compare(const void *key, const void *element)
{
    Addr address = *(const Addr *)key;
    const Span *span = element;
    return address < span->address ? -1 : address - span->address >= span->size;
}

static const Span *first_from(Addr address)
{
    if (!spans)
        return NULL;
    VG_(OSetGen_ResetIterAt)(spans, &address);
    return VG_(OSetGen_Next)(spans);
}

Span unrecorded_within(Addr address, SizeT size)
{
    const Span *span = first_from(address);
    Addr end = address + size;
    if (!span || span->address >= end)
        return (Span){end, 0};
    Addr start = max_of(address, span->address);
    return (Span){start, min_of(end, span->address + span->size) - start};
}

static void insert(Addr start, Addr end)
{
    if (start >= end)
        return;
    if (!spans)
        spans = VG_(OSetGen_Create)(0, compare, VG_(malloc), "unrecorded", VG_(free));
    Span *span = VG_(OSetGen_AllocNode)(spans, sizeof *span);
    *span = (Span){start, end - start};
    VG_(OSetGen_Insert)(spans, span);
}

void unrecorded_set(Addr address, SizeT size, Bool unrecorded)
{
    for (const Span *found; size && (found = first_from(address)) && found->address < address + size;) {
        Span old = *found;
        VG_(OSetGen_FreeNode)(spans, VG_(OSetGen_Remove)(spans, &old.address));
        insert(old.address, address);
        insert(address + size, old.address + old.size);
    }
    if (unrecorded)
        insert(address, address + size);
}

void unrecorded_move(const Move *move)
{
    Addr end = move->source + move->size;
    for (Span part = unrecorded_within(move->source, move->size); part.size;
         part = unrecorded_within(part.address + part.size, end - part.address - part.size))
        unrecorded_set(part.address - move->source + move->target, part.size, True);
}

Bool unrecorded_protect(Addr address, SizeT size)
{
    Addr end = address + size;
    for (Span part; faulting && (part = unrecorded_within(address, end - address)).size;) {
        if (host_syscall(__NR_mprotect, part.address, part.size, VKI_PROT_NONE, 0) < 0)
            return False;
        address = part.address + part.size;
    }
    return True;
}

Bool unrecorded_start_faulting(void)
{
    faulting = True;
    return unrecorded_protect(0, ~0UL);
}
