/* Counts hits by clause and call stack, and keeps the first ones and the last of each group. */
#ifndef BACKSLICE_DETECTORS_GROUPS_H
#define BACKSLICE_DETECTORS_GROUPS_H

#include "detectors/frames.h"

/* Fills in the hit's group, count and stack. Hits that differ in `variant` are kept apart. */
void groups_add(DetectHit *hit, const Race *race, const Track *thread, Addr pc, UInt variant);

/* Answers REQUEST_DETECT_TAKE. */
void groups_send(void);

#endif
