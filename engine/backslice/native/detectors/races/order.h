/* Happens-before, as vector clocks. The run has one clock, so a thread needs no counter of its
   own: an entry is the latest instruction of another thread that is known to have run.

   Every shortcut here orders too much, never too little. That can hide a race but not invent one. */
#ifndef BACKSLICE_DETECTORS_RACES_ORDER_H
#define BACKSLICE_DETECTORS_RACES_ORDER_H

#include "detectors/frames.h"

enum { LANE_BITS = 12, LANES = 1 << LANE_BITS, MOST_HELD = 16 };

/* A clock, and below it the lane of the thread that ran then. 0 comes before everything. */
typedef ULong Stamp;

typedef struct {
    UInt size;
    Stamp *stamps;
} VectorClock;

/* Threads that run one after the other share a lane, which keeps the vectors short. */
typedef struct Lane {
    UInt number;
    Stamp ended;          /* 0 while its thread lives */
    Bool has_run;
    Bool in_unseen_call;  /* the recording starts midway, and it has yet to access anything */
    struct Sync *awaited; /* what the thread may have acquired without returning from a call */
    UInt locks;           /* `held`, as a number of stacks.h */
    UInt held_count;
    HeldLock held[MOST_HELD];
    Stamp known[LANES]; /* its own entry is all ones */
} Lane;

static inline Stamp order_stamp(const Lane *lane, ULong clock)
{
    return clock << LANE_BITS | lane->number;
}

static inline Bool order_precedes(Stamp stamp, const Lane *lane)
{
    return stamp <= lane->known[stamp % LANES];
}

/* Gives the thread a lane. `parent` is NULL if its creation was not seen. */
void order_start(Track *thread, const Lane *parent, ULong clock);
void order_end(Lane *lane, ULong clock);

UInt order_thread_at(Stamp stamp);

void order_release(const Lane *lane, ULong clock, VectorClock *target);
void order_acquire(Lane *lane, const VectorClock *source);
void order_merge(VectorClock *target, const VectorClock *source);
Bool order_has_seen(const Lane *lane, const VectorClock *source);

/* All that led up to the stamp comes before what the lane does next. */
void order_follow(Lane *lane, Stamp stamp);
void order_follow_all(Lane *lane, ULong clock);

#endif
