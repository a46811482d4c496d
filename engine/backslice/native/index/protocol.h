/* The requests of the passes that build the index and list a frame's calls. Python reads this file.
   An index stores these records, so a change to them needs a new version of it (index/store.py). */
#ifndef BACKSLICE_INDEX_PROTOCOL_H
#define BACKSLICE_INDEX_PROTOCOL_H

#include "pub_tool_basics.h"

enum IndexRequest {
    REQUEST_COUNT = 700,        /* ThreadQuery, with 0 for all threads; an empty reply */
    REQUEST_TAKE_COUNTS = 701,  /* since the last time: 32-bit numbers of edges, in order, then as
                                   many 32-bit counts */
    REQUEST_TAKE_WRITTEN = 702, /* since the last time: a bit for each cell */
    REQUEST_TAKE_EDGES = 703,   /* CountedEdge..., by number */
    REQUEST_FOLLOW_FRAME = 704, /* FollowedFrame; an empty reply */
    REQUEST_TAKE_CALLS = 705    /* how many there were, as one word; then the wanted FrameCalls */
};

/* Memory is divided into cells, whose numbers wrap around. A write marks a cell that lies within
   WRITE_REACH bytes of it. */
enum WrittenSizes { CELL_SIZE = 256, CELL_COUNT = 262144, WRITE_REACH = 128 };

enum EdgeKind { EDGE_JUMP = 0, EDGE_CALL = 1, EDGE_RETURN = 2 };

/* A straight run of instructions, and one way out of its last. */
typedef struct {
    ULong start;
    ULong last;
    ULong end;
    ULong target; /* 0 for a return or an indirect call */
    ULong kind;
    ULong count;
} CountedEdge;

typedef struct {
    ULong thread;
    ULong slot;      /* of the frame's return address */
    ULong open_slot; /* of a call that it is in already; or 0 */
    ULong skip;
    ULong limit;
} FollowedFrame;

typedef struct {
    ULong clock;    /* of the call instruction */
    ULong slot;
    ULong returned; /* the clock of its `ret`; 0 if it has none */
} FrameCall;

#endif
