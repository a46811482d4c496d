#include "detectors/races/sync.h"

#include "detectors/stacks.h"

enum { OWNER_DIED = 130, ONCE_DONE = 2, EXIT_HANDLERS = 1 };

typedef struct Sync {
    struct Sync *next; /* this and the key are the hash table's */
    Addr address;
    VectorClock released;
    VectorClock second; /* a lock's readers; the threads that a barrier has let pass */
    UInt count, arrived, inside;
    Bool crowded;     /* more threads have used the barrier at once than it waits for */
    XArray *entrants; /* the lanes that may be running the function of a `once` */
} Sync;

static VgHashTable *syncs;

static Sync *sync_at(Addr address)
{
    if (!syncs)
        syncs = VG_(HT_construct)("syncs");
    Sync *sync = VG_(HT_lookup)(syncs, address);
    if (!sync) {
        sync = VG_(calloc)("sync", 1, sizeof *sync);
        sync->address = address;
        VG_(HT_add_node)(syncs, sync);
    }
    return sync;
}

static void acquire(Lane *lane, const Sync *sync, ULong clock)
{
    order_acquire(lane, &sync->released);
    for (Word i = 0; sync->entrants && i < VG_(sizeXA)(sync->entrants); i++)
        order_follow(lane, order_stamp(*(Lane **)VG_(indexXA)(sync->entrants, i), clock));
}

void sync_catch_up(Lane *lane, ULong clock)
{
    if (lane->in_unseen_call)
        order_follow_all(lane, clock);
    if (lane->awaited)
        acquire(lane, lane->awaited, clock);
}

static void note_held(Lane *lane)
{
    UInt words = lane->held_count * sizeof(HeldLock) / sizeof(Addr);
    lane->locks = words ? stacks_intern((const Addr *)lane->held, words) : 0;
}

static void lock(Lane *lane, Addr address, Bool shared)
{
    const Sync *sync = sync_at(address);
    order_acquire(lane, &sync->released);
    if (!shared)
        order_acquire(lane, &sync->second);
    if (lane->held_count == MOST_HELD)
        return;
    lane->held[lane->held_count++] = (HeldLock){address, shared, frames_callers()};
    note_held(lane);
}

static void unlock(Lane *lane, Addr address, ULong clock)
{
    Sync *sync = sync_at(address);
    if (lane->awaited == sync)
        lane->awaited = NULL;
    Int index = lane->held_count - 1;
    while (index >= 0 && lane->held[index].address != address)
        index--;
    Bool shared = index >= 0 && lane->held[index].shared;
    order_release(lane, clock, shared ? &sync->second : &sync->released);
    if (index < 0)
        return;
    for (lane->held_count--; index < (Int)lane->held_count; index++)
        lane->held[index] = lane->held[index + 1];
    note_held(lane);
}

/* A quick thread can arrive again before a slow one has left. Its work in between must not count. */
static void arrive(Lane *lane, Sync *barrier, ULong clock)
{
    order_release(lane, clock, &barrier->released);
    barrier->crowded |= ++barrier->inside > barrier->count;
    if (++barrier->arrived == barrier->count) {
        barrier->arrived = 0;
        order_merge(&barrier->second, &barrier->released);
    }
}

static void enter_once(Lane *lane, Sync *once, ULong clock)
{
    if (guest_accessible(once->address, sizeof(Int), VKI_PROT_READ) < sizeof(Int) ||
        *(const Int *)once->address & ONCE_DONE)
        return;
    if (!once->entrants)
        once->entrants = VG_(newXA)(VG_(malloc), "entrants", VG_(free), sizeof lane);
    acquire(lane, once, clock);
    VG_(addToXA)(once->entrants, &lane);
    lane->awaited = once;
}

static void leave_once(Lane *lane, Sync *once, ULong clock)
{
    acquire(lane, once, clock);
    if (lane->awaited == once)
        lane->awaited = NULL;
    for (Word i = once->entrants ? VG_(sizeXA)(once->entrants) : 0; i-- > 0;)
        if (*(Lane **)VG_(indexXA)(once->entrants, i) == lane) {
            VG_(removeIndexXA)(once->entrants, i);
            order_release(lane, clock, &once->released);
        }
}

void sync_enter(const Activation *call)
{
    Lane *lane = track->lane;
    Addr object = call->values[0];
    sync_catch_up(lane, call->clock);
    switch (call->hook.detail) {
    case SYNC_UNLOCK:
        unlock(lane, object, call->clock);
        break;
    case SYNC_POST:
        order_release(lane, call->clock, &sync_at(object)->released);
        break;
    case SYNC_WAIT_ON_CONDITION:
        lane->awaited = sync_at(call->values[1]);
        order_release(lane, call->clock, &lane->awaited->released);
        break;
    case SYNC_MAKE_BARRIER: {
        Sync *barrier = sync_at(object);
        barrier->count = call->values[2];
        barrier->arrived = 0;
        barrier->crowded = barrier->inside > 0;
        break;
    }
    case SYNC_BARRIER:
        arrive(lane, sync_at(object), call->clock);
        break;
    case SYNC_ONCE:
        enter_once(lane, sync_at(object), call->clock);
        break;
    case SYNC_AT_EXIT:
        order_release(lane, call->clock, &sync_at(EXIT_HANDLERS)->released);
        break;
    case SYNC_EXIT:
        acquire(lane, sync_at(EXIT_HANDLERS), call->clock);
        break;
    }
}

void sync_leave(const Activation *call, ULong clock)
{
    Lane *lane = track->lane;
    Addr object = call->values[0];
    Int result = call->hook.flags & HOOK_CANNOT_FAIL ? 0 : call->values[RESULT];
    switch (call->hook.detail) {
    case SYNC_LOCK:
    case SYNC_LOCK_SHARED:
        if (result == 0 || result == OWNER_DIED)
            lock(lane, object, call->hook.detail == SYNC_LOCK_SHARED);
        break;
    case SYNC_WAIT_ON_CONDITION:
        acquire(lane, sync_at(call->values[1]), clock);
        lane->awaited = NULL;
        /* fall through */
    case SYNC_WAIT:
        if (result == 0)
            acquire(lane, sync_at(object), clock);
        break;
    case SYNC_BARRIER: {
        Sync *barrier = sync_at(object);
        barrier->inside -= barrier->inside > 0;
        Bool in_rounds = barrier->count && !barrier->crowded;
        order_acquire(lane, in_rounds ? &barrier->second : &barrier->released);
        break;
    }
    case SYNC_ONCE:
        leave_once(lane, sync_at(object), clock);
        break;
    }
}

void sync_thread_ends(Lane *lane, Addr self, ULong clock)
{
    sync_catch_up(lane, clock);
    while (lane->held_count) /* the next owner of a robust mutex takes over */
        unlock(lane, lane->held[0].address, clock);
    order_release(lane, clock, &sync_at(self)->released);
}

Bool sync_had_stranger(const Lane *lane, Addr self)
{
    return !order_has_seen(lane, &sync_at(self)->released);
}
