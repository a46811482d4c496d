/* How Python drives the walk that weighs each instruction's part in a failure. Nothing here is
   stored. It reads the traces of slicing/trace.h. A field marked "float" holds a float's bits. */
#ifndef BACKSLICE_BLAME_PROTOCOL_H
#define BACKSLICE_BLAME_PROTOCOL_H

#include "pub_tool_basics.h"

enum BlameRequest {
    REQUEST_BLAME_RULES = 230,  /* Factors for each CodeClass and Link, then constant Spans */
    REQUEST_BLAME_STAKES = 231, /* Stake..., earliest first */
    REQUEST_BLAME_HINTS = 232,  /* Hint... */
    REQUEST_BLAME_SITES = 233,  /* Site...; with none, all are forgotten */
    REQUEST_BLAME_LOAD = 234,   /* Interval */
    REQUEST_BLAME_WALK = 235,   /* BlameState */
    REQUEST_BLAME_TALLIES = 236 /* Tally... */
};

/* How a result depends on something earlier. Where two are composed, the later one counts. */
enum Link {
    LINK_COPY = 0,
    LINK_OFFSET = 1,
    LINK_COMPUTE = 2,
    LINK_TABLE = 3,    /* the index into a constant table */
    LINK_EQUAL = 4,    /* a jump that found equality, on its flags */
    LINK_DECISION = 5, /* any other jump, on its flags or target */
    LINK_LOAD = 6,     /* on its address */
    LINK_STORE = 7,
    LINK_CALL = 8,
    LINK_CONTROL = 9,
    LINK_SKIPPED_LOCAL = 10, /* the jump's other side would have written it */
    LINK_SKIPPED_FIELD = 11,
    LINK_COUNT = 12
};

/* The shares of a result's weights that cross a link. */
typedef struct {
    ULong blame; /* float */
    ULong trust; /* float */
} Factors;

/* Something known to be wrong or right, just before the instruction at `clock`. With IN_CONTROL,
   it is that the thread came there; with IN_TARGET, what its last instruction did. */
typedef struct {
    ULong clock;
    ULong thread;
    ULong space;
    ULong start;
    ULong size;
    ULong blame; /* float */
    ULong echo;  /* float: blame for a later symptom, which may have the same cause */
    ULong trust; /* float */
} Stake;

enum HintSizes { GRAIN = 4, GRAINS = 64, KEPT_INSTANCES = 6 };

/* What Python has read from the code of one instruction. Arrays are indexed by whether a jump is
   taken, and tell what its other side would write. Masks have a bit for each GRAIN of bytes. */
typedef struct {
    ULong pc;
    ULong field;     /* 1 + the displacement, if it accesses memory through a pointer */
    ULong local;     /* how far below the frame pointer, if it accesses a local */
    ULong locals[2]; /* downward from the frame pointer */
    ULong fields[2]; /* upward from a pointer */
    ULong globals[2];
} Hint;

typedef struct {
    ULong status; /* a WalkStatus */
    ULong clock;
    ULong pc;
} BlameState;

/* All executions of one of the project's instructions; for a jump, those that went one way. */
typedef struct {
    ULong pc;
    ULong line;
    ULong taken;
    ULong count;
    ULong first; /* clocks */
    ULong last;
    ULong blame; /* float, as are the next four: the greatest */
    ULong echo;
    ULong trust_sum;
    ULong beside;  /* of the object that it accessed, as others would later read it */
    ULong passed;  /* the greatest that came from another line */
    ULong user;    /* that line */
    ULong link;    /* and how */
    ULong beside_clock;
    ULong beside_user;
    ULong clocks[6]; /* of the KEPT_INSTANCES with most blame, and of equals the latest */
    ULong later[6];  /* how often the instruction ran after each, whichever way it went */
    ULong blames[6]; /* float */
} Tally;

#endif
