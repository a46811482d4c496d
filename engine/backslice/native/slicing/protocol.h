/* How Python drives a backward walk. Nothing here is stored.

   Tracers are replays that write what they run into shared memory (trace.h), an interval at a
   time. The walker is a copy of a replay that never runs: it reads those traces backward. */
#ifndef BACKSLICE_SLICING_PROTOCOL_H
#define BACKSLICE_SLICING_PROTOCOL_H

#include "pub_tool_basics.h"

enum SlicingRequest {
    REQUEST_SHARE_TRACE = 100, /* TraceArea, with its descriptor; one word, 0 on failure */
    REQUEST_TRACE = 101,       /* TraceTarget; where the trace so far ends, as one word */
    REQUEST_WALK_RULES = 102,  /* WalkRules, the label table, constant Spans, then Pruned... */
    REQUEST_WALK_SEED = 103,   /* Seed... */
    REQUEST_WALK_LOAD = 104,   /* Interval */
    REQUEST_WALK_SITES = 105,  /* Site...; with none, all are forgotten */
    REQUEST_WALK = 106,        /* WalkState */
    REQUEST_WALK_BASE = 107,   /* one word: which of the two operands to follow, and TermFlags */
    REQUEST_WALK_FINISH = 108, /* one word: whether the start of the run was reached */
    REQUEST_WALK_TABLE = 109,  /* one word, a Table; its records */
    REQUEST_WALK_RESTING = 110, /* AddressRange...: where a chain's value lies, if only a write
                                   there can take it further. Else nothing */
    REQUEST_WALK_LEAP = 111,   /* the next interval does not adjoin the last */
    REQUEST_WALK_CONTRACTS = 150 /* Contract..., in order of clock; only with WALK_GRAPH */
};

enum TraceSizes {
    CATALOG_SIZE = 1073741824,
    SCRATCH_SIZE = 65536,
    MAX_TRACE_PER_TICK = 400 /* with room for the events, which Python adds */
};

typedef struct {
    ULong size;
} TraceArea;

typedef struct {
    ULong offset; /* 0 to run traced code and keep nothing */
    ULong limit;
} TraceTarget;

/* How a result depends on an operand. Where two are composed, the later one counts. */
enum Step {
    STEP_COPY = 0,
    STEP_OFFSET = 1,  /* added to, or masked: a pointer's base survives this */
    STEP_COMPARE = 2, /* the flags of a `cmp` or `test` */
    STEP_EQUAL = 3,   /* a jump that found equality, on its flags */
    STEP_COMPUTE = 4,
    STEP_ADDRESS = 5,
    STEP_CONTROL = 6,
    STEP_COUNT = 7
};

enum CodeClass {
    CODE_PROJECT = 0,
    CODE_LIBRARY = 1,
    CODE_SUMMARISED = 2, /* its branches are passed over */
    CODE_CONVERTER = 3,  /* library code with labels of its own, even if summarised code calls it */
    CODE_CLASS_COUNT = 4
};

enum LabelSizes { LABEL_VALUES = 64 };

enum TermFlags { TERM_IS_OFFSET = 2 };

enum WalkFlags {
    WALK_CHAIN = 1,       /* follow one value through its copies */
    WALK_ARITHMETIC = 2,  /* ...and a pointer's base through sums */
    WALK_NEIGHBOURS = 4,  /* go no further than the forced line's own dependences */
    WALK_TO_BRANCH = 8,   /* stop at the first branch of the project */
    WALK_MEMBERS = 16,    /* fill TABLE_MEMBERS */
    WALK_INPUTS = 32,     /* fill TABLE_INPUTS */
    WALK_FORMULAS = 64,   /* a chain goes on through a line that computes from one value */
    WALK_GRAPH = 1024     /* fill the tables of graph.h, in place of those of instances */
};

/* The label table gives, for each CodeClass, Step and labels of a result, those of the operand. */
typedef struct {
    ULong flags;
    ULong clock;  /* where the walk starts */
    ULong labels; /* of what is forced */
    ULong text_labels; /* of the text that a library reads for the forced line */
    ULong forced_thread;
    ULong forced_line; /* everything that it uses is wanted; 0 for none */
    ULong forced_since;
    ULong forced_slot; /* of its frame's return address, which tells it from deeper calls; or 0 */
    ULong sampled_instances; /* the first so many that join get their edges */
    ULong most_watchers;     /* of one instance: the values whose origins it waits for */
    ULong most_edges;        /* of one instance */
    ULong kept_branches;     /* beyond so many, only an instruction's nearest is kept */
    ULong constant_count;
    ULong pruned_count;
} WalkRules;

/* A register's place is its offset in Registers, and x87 registers count from the top. */
enum Space { IN_MEMORY = 0, IN_REGISTER = 1, IN_CONTROL = 2, IN_TARGET = 3 };

typedef struct {
    ULong pc;
    ULong space;
    ULong start; /* of the register; any memory that the instruction reads is meant */
} Pruned;

/* With IN_CONTROL, `start` is the instruction about to run, and `labels` may be 0. */
typedef struct {
    ULong thread;
    ULong space;
    ULong start;
    ULong size;
    ULong labels;
    ULong step; /* for its edges */
} Seed;

typedef struct {
    ULong first_clock;
    ULong last_clock;
    ULong thread; /* at the last clock */
    ULong start;  /* offsets in the shared memory */
    ULong end;
    ULong muted; /* writes end a value's history here, but join no slice */
} Interval;

enum SiteFlags {
    SITE_SUMMARISES = 1,    /* so is whatever library code it calls */
    SITE_FRAME_POINTER = 2  /* rbp is the frame's, and no variable's */
};

/* A stretch of code within one line and one basic block. Blocks are numbered in preorder of their
   function's post-dominator tree, so those that a block post-dominates are `enter` to `leave`. */
typedef struct {
    ULong start;
    ULong end;
    ULong function;
    ULong line; /* 0 outside the project */
    ULong code_class;
    ULong flags;
    ULong allocator_arguments; /* how many, if it returns fresh memory */
    ULong enter;
    ULong leave;
    ULong join; /* the immediate post-dominator's `enter` */
} Site;

enum WalkStatus {
    WALK_MORE = 0,       /* ask again */
    WALK_NEEDS_SITE = 1, /* for `pc` */
    WALK_NEEDS_BASE = 2, /* the instruction at `clock` adds the two operands */
    WALK_INTERVAL_DONE = 3,
    WALK_DONE = 4
};

enum ChainEnd {
    END_NONE = 0,
    END_CONSTANT = 1,
    END_COMPUTED = 2,
    END_STACK_ADDRESS = 3,
    END_ALLOCATED = 4,
    END_SYSCALL = 5,
    END_PROCESSOR = 6,
    END_SIGNAL = 7,
    END_FILE = 8,
    END_FRESH_MEMORY = 9,
    END_MUTED = 10,
    END_READ_ONLY = 11,
    END_DISCARDED = 12, /* a system call left zeros in place of what was there */
    END_SHARED = 13
};

typedef struct {
    ULong status;
    ULong clock;
    ULong thread;
    ULong pc;
    ULong end;     /* a ChainEnd */
    ULong syscall; /* 1 + its number, with END_SYSCALL or END_DISCARDED */
    ULong omitted; /* hops */
    ULong narrowed; /* whether the chain has left some of the value behind */
    ULong space;   /* where the chain's value is by now */
    ULong start;
    ULong other_space; /* the second operand of a sum */
    ULong other_start;
    ULong end_clock;   /* of the instruction or event at which the chain ended */
    ULong looping_hop; /* the number of a hop whose arithmetic the chain has met again; or 0 */
} WalkState;

enum Table {
    TABLE_LINES = 0,
    TABLE_INSTANCES = 1,
    TABLE_EDGES = 2,
    TABLE_BRANCHES = 3,
    TABLE_USES = 4,
    TABLE_INPUTS = 5,
    TABLE_LATE_STARTS = 6, /* clocks of instances that start after the interval they closed in */
    TABLE_STARTS = 7,      /* a bit for each clock of the interval */
    TABLE_MEMBERS = 8,
    TABLE_NODES = 9,
    TABLE_LINKS = 10,
    TABLE_READERS = 11,
    TABLE_OPERANDS = 12,
    TABLE_COUNT = 13
};

/* Indexed by line. Records of instances are numbered from 1; in a slice, that is the criterion. */
typedef struct {
    ULong executed;
    ULong count;
    ULong nearness; /* 255 less the distance */
    ULong instance;
} LineRecord;

typedef struct {
    ULong serial;
    ULong line;
    ULong thread;
    ULong start;
    ULong clock;         /* of its last instruction in the slice, or of the call that holds it */
    ULong written_clock; /* of that very instruction, which wrote the next three */
    ULong space;
    ULong address;
    ULong size;
    ULong watchers;
    ULong edges;
    ULong pc;       /* one of the line's own instructions, which tells its function */
    ULong computes; /* as a hop, it did more than copy */
} InstanceRecord;

/* One of the values from which the last hop of a chain was computed. */
typedef struct {
    ULong clock;
    ULong space;
    ULong start;
    ULong size;
} OperandRecord;

typedef struct {
    ULong pc;
    ULong clock;
    ULong thread;
    ULong line;
    ULong space;
    ULong start;
    ULong size;
} UseRecord;

typedef struct {
    ULong user;
    ULong source;
    ULong step;
    ULong use[7]; /* a UseRecord */
} EdgeRecord;

typedef struct {
    ULong pc;
    ULong clock;
    ULong thread;
    ULong line;
    ULong nearness;
    ULong taken;
} BranchRecord;

typedef struct {
    ULong clock;
    ULong thread;
    ULong start;
    ULong end;
    ULong labels;
} InputRecord;

enum GraphSizes { MAX_NODES = 400000 };

enum NodeKind {
    NODE_OTHER = 0,
    NODE_BRANCH = 1,
    NODE_CALL = 2,
    NODE_REGISTER_CONSTANT = 3,
    NODE_MEMORY_CONSTANT = 4
};

/* One execution of an instruction. `start` and `size` say where a constant went. */
typedef struct {
    ULong number;
    ULong clock;
    ULong thread;
    ULong pc;
    ULong line;
    ULong labels;
    ULong kind;
    ULong start;
    ULong size;
} NodeRecord;

typedef struct {
    ULong user;
    ULong source;
    ULong step;
} LinkRecord;

/* A node used the byte that an event at `clock` put at `address`. */
typedef struct {
    ULong user;
    ULong clock;
    ULong address;
    ULong step;
} ReaderRecord;

/* A call of a string function, whose result depends on just these bytes, whatever it loads. */
typedef struct {
    ULong clock; /* of its first instruction */
    ULong slot;
    ULong return_address;
    ULong first;
    ULong second; /* 0 if it reads one string */
    ULong size;
    ULong step;
    ULong arguments; /* how many */
    ULong is_fence;  /* it only says where the strings end: see fences.c */
    ULong second_size; /* of a fence */
} Contract;

#endif
