/* The requests of the pass that lists what the program's own code does, so that two runs can be
   compared. Python reads this file. */
#ifndef BACKSLICE_COMPARING_PROTOCOL_H
#define BACKSLICE_COMPARING_PROTOCOL_H

#include "pub_tool_basics.h"

enum ComparingRequest {
    REQUEST_LIST_DEEDS = 750,     /* DeedSite..., by address; an empty reply */
    REQUEST_IGNORE_THREADS = 751, /* a word for each; an empty reply */
    REQUEST_TAKE_DEEDS = 752      /* since the last time: a DeedRun and its Deeds, and so on */
};

/* Python numbers what an instruction can do, alike for both runs. 0 is for what it does not do. */
typedef struct {
    ULong address;
    ULong line;
    ULong call; /* it is a function's first */
    ULong read;
    ULong write;
    ULong loops;      /* how many it lies in */
    ULong is_head;    /* each round of its innermost loop starts with it */
    ULong line_value; /* the `compared` of its line's deeds */
} DeedSite;

/* A key holds the number of open calls, above that of open loops, above which word of a wide access
   it is, above the site's number for the deed. A call or a new round counts as lying outside
   what it opens. */
enum DeedShifts { WORD_SHIFT = 30, LOOPS_SHIFT = 32, CALLS_SHIFT = 40, SIZE_SHIFT = 56 };

typedef struct {
    ULong key;
    ULong compared; /* the value, but one constant for all that point into mapped memory */
    ULong value;
    ULong clock;
    ULong where; /* of an access: its size, above its address. Otherwise the instruction */
} Deed;

typedef struct {
    ULong thread;
    ULong count;
} DeedRun;

#endif
