#include "detectors/races/order.h"

typedef struct {
    Stamp since;
    UInt thread;
} Tenancy;

static Lane *lanes[LANES];
static XArray *tenancies[LANES];
static UInt lane_count;

static Lane *vacant_lane(const Lane *parent)
{
    Lane *oldest = NULL;
    for (UInt i = 0; i < lane_count; i++) {
        Lane *lane = lanes[i];
        if (lane->ended && parent && order_precedes(lane->ended, parent))
            return lane;
        if (lane->ended && (!oldest || lane->ended < oldest->ended))
            oldest = lane;
    }
    if (oldest && lane_count >= detect_setup.enough_lanes)
        return oldest;
    tl_assert2(lane_count < LANES, "too many threads at once");
    Lane *lane = lanes[lane_count] = VG_(calloc)("lane", 1, sizeof *lane);
    tenancies[lane_count] = VG_(newXA)(VG_(malloc), "tenancies", VG_(free), sizeof(Tenancy));
    lane->known[lane_count] = ~0ULL;
    lane->number = lane_count++;
    return lane;
}

void order_start(Track *thread, const Lane *parent, ULong clock)
{
    Lane *lane = thread->lane = vacant_lane(parent);
    lane->ended = lane->has_run = lane->locks = lane->held_count = 0;
    lane->awaited = NULL;
    lane->in_unseen_call = !parent && detect_setup.midway;
    VG_(addToXA)(tenancies[lane->number], &(Tenancy){order_stamp(lane, clock), thread->thread});
    if (parent)
        order_follow(lane, order_stamp(parent, clock));
}

void order_end(Lane *lane, ULong clock) { lane->ended = order_stamp(lane, clock); }

UInt order_thread_at(Stamp stamp)
{
    XArray *all = tenancies[stamp % LANES];
    Word index = VG_(sizeXA)(all) - 1;
    while (index > 0 && ((Tenancy *)VG_(indexXA)(all, index))->since >= stamp)
        index--;
    return ((Tenancy *)VG_(indexXA)(all, index))->thread;
}

static void raise_to(Stamp *target, const Stamp *source, UInt count)
{
    for (UInt i = 0; i < count; i++)
        target[i] = max_of(target[i], source[i]);
}

/* As the lane was at the stamp, or later. */
static void raise_to_lane(Stamp *target, Stamp stamp)
{
    UInt own = stamp % LANES;
    Stamp before = target[own];
    raise_to(target, lanes[own]->known, lane_count);
    target[own] = max_of(before, stamp);
}

static void widen(VectorClock *vector)
{
    if (vector->size == lane_count)
        return;
    vector->stamps = VG_(realloc)("vector", vector->stamps, lane_count * sizeof(Stamp));
    while (vector->size < lane_count)
        vector->stamps[vector->size++] = 0;
}

void order_release(const Lane *lane, ULong clock, VectorClock *target)
{
    widen(target);
    raise_to_lane(target->stamps, order_stamp(lane, clock));
}

void order_acquire(Lane *lane, const VectorClock *source)
{
    raise_to(lane->known, source->stamps, source->size);
}

void order_merge(VectorClock *target, const VectorClock *source)
{
    widen(target);
    raise_to(target->stamps, source->stamps, source->size);
}

Bool order_has_seen(const Lane *lane, const VectorClock *source)
{
    for (UInt i = 0; i < source->size; i++)
        if (source->stamps[i] > lane->known[i])
            return False;
    return True;
}

void order_follow(Lane *lane, Stamp stamp) { raise_to_lane(lane->known, stamp); }

void order_follow_all(Lane *lane, ULong clock)
{
    for (UInt i = 0; i < lane_count; i++)
        lane->known[i] = max_of(lane->known[i], order_stamp(lanes[i], clock));
}
