/* The order that the thread library gives: locks, condition variables, semaphores, barriers,
   `once` and `join`. A call releases as it begins and acquires as it returns, so it does not matter
   where within it the threads change. */
#ifndef BACKSLICE_DETECTORS_RACES_SYNC_H
#define BACKSLICE_DETECTORS_RACES_SYNC_H

#include "detectors/races/order.h"

void sync_enter(const Activation *call);
void sync_leave(const Activation *call, ULong clock);

/* A cancelled wait runs its handlers with the mutex, and `once` its function, before any return.
   A call from before the recording began may have waited for anything. */
void sync_catch_up(Lane *lane, ULong clock);

/* `self` is the thread's `pthread_t`. */
void sync_thread_ends(Lane *lane, Addr self, ULong clock);

/* Whether an earlier thread had this `pthread_t`, and its end is not ordered before the lane. */
Bool sync_had_stranger(const Lane *lane, Addr self);

#endif
