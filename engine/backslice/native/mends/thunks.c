#include "mends/thunks.h"

#include "pub_tool_deduppoolalloc.h"

void thunk_add(Thunk *thunk, const void *bytes, UInt size)
{
    tl_assert(thunk->size + size <= sizeof thunk->code);
    VG_(memcpy)(thunk->code + thunk->size, bytes, size);
    thunk->size += size;
}

void *thunk_finish(Thunk *thunk)
{
    enum { RETURN = 0xc3 };
    /* The core's heap is executable. Data that changes near code would slow the processor down, so
       the thunks have pages of their own. */
    static DedupPoolAlloc *pool;
    if (!pool)
        pool = VG_(newDedupPA)(16 * VKI_PAGE_SIZE, 16, VG_(malloc), "thunks", VG_(free));
    THUNK_ADD(thunk, RETURN);
    return (void *)VG_(allocEltDedupPA)(pool, thunk->size, thunk->code);
}
