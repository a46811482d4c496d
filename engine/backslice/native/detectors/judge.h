/* Detection points, and the evaluation of the rules' clauses at them. */
#ifndef BACKSLICE_DETECTORS_JUDGE_H
#define BACKSLICE_DETECTORS_JUDGE_H

#include "detectors/frames.h"
#include "detectors/heap.h"

enum { NULL_PAGES = 1 << 16 };

typedef struct {
    UInt kind; /* a PointKind */
    UInt agent;
    ULong detail;
    const Track *thread;
    Addr pc;
    ULong clock;
    Addr pointer;
    HeapBlock *block;
    HeapBlock *variable; /* only if there is no block */
    SizeT width;
    UInt fault;              /* a FaultCause */
    const Occasion *unmapped; /* with FAULT_UNMAPPED */
    const Activation *call;
    UInt source_kind;
    ULong source;
    ULong source_clock;
    const Race *race; /* only at POINT_RACE */
} Point;

void judge_init(const DetectSetup *setup);

/* Whether any clause has one of these PointKinds. */
Bool judge_wants(UInt points);

void judge(const Point *point);

/* Judges an access of any width, unless it is ordinary. Returns whether it lies within a live
   block, or has none. */
Bool judge_range(Point *point, ULong tag);

/* A use of the bytes there. */
void judge_contents(Point *point, Addr address, SizeT size);

/* At the start of a hooked function, with one of its arguments as the pointer. */
Point point_in_function(UInt kind, const Activation *call, UInt argument);

/* A use of these bits of an argument. Returns whether they are defined. */
Bool judge_argument(const Activation *call, const GuestState *state, UInt argument, ULong bits);

void judge_function(UInt kind, const Activation *call, Addr pc, ULong clock);

#endif
