/* The requests of the detector pass. Python reads the enums and structs (detectors/wire.py). */
#ifndef BACKSLICE_DETECTORS_WIRE_H
#define BACKSLICE_DETECTORS_WIRE_H

#include "pub_tool_basics.h"

enum DetectRequest {
    REQUEST_DETECT_START = 200, /* DetectSetup, its ClauseSpecs and Nodes; DetectStatus */
    REQUEST_DETECT_CODE = 201,  /* CodeSetup, its CodeRanges and HookSpecs; DetectStatus */
    REQUEST_DETECT_TAKE = 202,  /* DetectStatus, then the DetectHits since the last time */
    REQUEST_DETECT_STACK = 203, /* StackQuery; its addresses, innermost first */
    REQUEST_DETECT_FAULT = 204, /* FaultingAccess; DetectStatus */
    REQUEST_DETECT_LOOK = 205,  /* Span; MemoryState */
    REQUEST_DETECT_UNIT = 206   /* UnitSetup and its tables; DetectStatus */
};

enum Tracker {
    TRACK_HEAP = 1,
    TRACK_PROVENANCE = 2,
    TRACK_DEFINEDNESS = 4,
    TRACK_RETURN_SLOTS = 8,
    /* An access that has no block, or lies within a live one, is judged only with these. */
    TRACK_EVERY_BLOCK_ACCESS = 16,
    TRACK_EVERY_OTHER_ACCESS = 32,
    TRACK_RACES = 64,
    TRACK_VARIABLES = 128
};

typedef struct {
    ULong trackers;
    ULong midway; /* the recording starts after the program did, so not every block is known */
    ULong function_count;
    ULong clause_count;
    ULong node_count;
    ULong history_size; /* the bytes that may be spent on earlier accesses, to find races */
    ULong enough_lanes; /* beyond so many threads, a new one takes the place of one that has ended */
    ULong kept_of_each; /* how many hits of one group are sent, and of all groups */
    ULong kept_of_all;
    ULong many_groups; /* beyond so many, a hit's stack is cut to `short_depth` */
    ULong short_depth;
} DetectSetup;

enum DetectProblem { PROBLEM_NO_ROOM = 1, PROBLEM_HIGH_MAPPING = 2, PROBLEM_TOO_MANY_BLOCKS = 3 };

typedef struct {
    ULong problem;
    ULong records; /* how many block records exist, in use or not */
    ULong histories_dropped; /* how often `history_size` was used up */
    ULong undescribed; /* the replay has stopped before this code, and wants a UnitSetup for it */
} DetectStatus;

enum PointKind {
    POINT_DEREF_R = 1,
    POINT_DEREF_W = 2,
    POINT_FREE = 4,
    POINT_CALL = 8,
    POINT_RET = 16,
    POINT_USE = 32,
    POINT_EXIT = 64,
    POINT_RACE = 128
};

/* The numbers other than `points` and `function` are those of nodes. */
typedef struct {
    ULong points;
    ULong function;
    ULong condition;
    ULong each; /* 0, or an OP_EXISTS that gives a hit for each block that satisfies it */
    ULong block;
    ULong values[8];
} ClauseSpec;

/* Node 0 is the number 0. A block is its record's number, and 0 is no block. */
typedef struct {
    ULong op;
    ULong left;
    ULong right;
    ULong value;
} Node;

enum Op {
    OP_NUMBER = 0,
    OP_NOT = 1,
    OP_AND = 2,
    OP_OR = 3,
    OP_EQUAL = 4,
    OP_LESS = 5,
    OP_ADD = 6,
    OP_SUBTRACT = 7,
    OP_MULTIPLY = 8,
    OP_DIVIDE = 9,
    OP_REMAINDER = 10,
    OP_BIT_AND = 11,
    OP_BIT_OR = 12,
    OP_INT = 13,
    OP_EXISTS = 14, /* value: whether it ranges over custom allocators' freed blocks */
    OP_EACH = 15,   /* the block that OP_EXISTS is trying */

    OP_POINTER = 20,
    OP_POINTER_BLOCK = 21,
    OP_WIDTH = 22,
    OP_ARGUMENT = 23, /* value: which; 6 is the result */
    OP_ARGUMENT_BLOCK = 24,
    OP_NOW = 25,
    OP_THREAD = 26,
    OP_UNDEFINED = 27,
    OP_RETURN_SLOT = 28,
    OP_LOAD = 29, /* value: how many bytes */
    OP_INITIALIZED = 30,
    OP_LAST_CALL = 31, /* value: the function. 0 if there has been none */
    OP_LAST_ARGUMENT = 32,
    OP_LAST_RETURN = 33,
    OP_LAST_RESULT = 34,
    OP_FAULT = 35, /* a FaultCause, or 0 */

    OP_BEGIN = 40,
    OP_SIZE = 41,
    OP_BORN = 42,
    OP_DIED = 43, /* 0 while it lives */
    OP_FREED_WITH = 44,
    OP_OWNER = 45,
    OP_CUSTOM = 46,
    OP_REACHABLE = 47,
    OP_HELD_BY_LOST = 48,
    OP_LIBRARY_OWNED = 49,

    /* Of the variable that the point's pointer came from. All are 0 if there is none. */
    OP_LOCAL = 60,
    OP_GLOBAL = 61,
    OP_ELEMENT = 62,
    OP_OVERRUNS = 63,
    OP_ENDED = 64, /* an Ending */
    OP_OFFSET = 65,
    OP_EXTENT = 66
};

typedef struct {
    ULong range_count;
    ULong hook_count;
} CodeSetup;

enum CodeKind {
    CODE_TRUSTED = 1, /* never judged: the loader, and malloc's internals */
    CODE_SYSTEM = 2,  /* a system library, with its data */
    CODE_PROGRAM = 4, /* any other module, with its data */
    CODE_RUNTIME = 8, /* the C library or its thread library, unless linked statically */
    CODE_DESCRIBED = 16 /* a module of the program's that has debug information */
};

typedef struct {
    ULong start;
    ULong end;
    ULong kind;
} CodeRange;

/* Its tables follow in the order of their counts. Last come the addresses of the words in which
   the loader has put pointers. A module's globals and words come with its first unit. */
typedef struct {
    ULong size; /* in bytes, with the tables */
    ULong stretch_count;
    ULong function_count;
    ULong local_count;
    ULong range_count;
    ULong global_count;
    ULong slot_count;
} UnitSetup;

typedef struct {
    ULong start;
    ULong end;
    ULong function; /* from 1, or 0 for none */
} StretchSpec;

enum FunctionFlags { FUNCTION_UNOPTIMIZED = 1, FUNCTION_AT_FIXED_ADDRESS = 2 };

typedef struct {
    ULong entry;
    ULong flags;
    ULong first_variable;
    ULong variable_count;
    ULong first_range; /* of all its scopes */
    ULong range_count;
} FunctionSpec;

typedef struct {
    ULong offset; /* from the frame's base. A global's address */
    ULong size;   /* 0 if it is unknown */
    ULong name;   /* Python's number for it, from 1 */
    ULong first_range;
    ULong range_count; /* 0 if its scope is the whole function */
    /* Of a variable-length array: where the frame keeps the last index of each dimension that
       varies, and then zeros. `offset` is where it keeps the array's address, and `size` is to be
       multiplied by those lengths. */
    ULong last_indexes[3];
} VariableSpec;

typedef struct {
    ULong start;
    ULong end;
} ScopeRange;

enum RecordKind { RECORD_HEAP = 0, RECORD_LOCAL = 1, RECORD_GLOBAL = 2, RECORD_ELEMENT = 3 };
enum Ending { ENDING_NONE = 0, ENDING_RETURN = 1, ENDING_SCOPE = 2, ENDING_DESTRUCTOR = 3 };

enum HookKind {
    HOOK_ALLOCATE = 1,
    HOOK_FREE = 2,
    HOOK_USABLE_SIZE = 3,
    HOOK_CONTRACT = 4,
    HOOK_FUNCTION = 5, /* one that a rule names */
    HOOK_SYNC = 6,
    HOOK_DESTRUCTOR = 7,
    HOOK_ELEMENT = 8, /* it returns one of a container. `detail` is a LengthKind */
    HOOK_INTERNAL = 9 /* an allocator sets itself up */
};

/* How a container tells its length. With HOOK_ELEMENT, `size_argument` is the N below,
   `count_argument` says how many elements follow the last, and `pointer_argument` is the index. */
enum LengthKind {
    LENGTH_BETWEEN_ENDS = 0, /* it starts with pointers to the two ends */
    LENGTH_IN_WORD = 1,      /* its word N */
    LENGTH_FIXED = 2         /* N */
};

enum HookFlags {
    HOOK_INDIRECT = 1, /* the address is that of an ifunc's resolver */
    HOOK_CUSTOM = 2,
    HOOK_ZEROES = 4,
    HOOK_RESULT_IN_MEMORY = 8, /* at the first argument */
    HOOK_WHOLE_PAGES = 16,
    HOOK_WIDE = 32,
    HOOK_BOUNDED = 64, /* the last argument limits the length */
    HOOK_RETURNS_POINTER = 128,
    HOOK_CANNOT_FAIL = 256
};

/* Arguments are numbered from 1, and 0 is none. */
typedef struct {
    ULong address;
    ULong kind;
    ULong flags;
    ULong name;   /* Python's number for it */
    ULong detail; /* a Contract, SyncKind or rule's function; or a factor of the block's size */
    ULong size_argument;
    ULong count_argument;
    ULong pointer_argument;
} HookSpec;

enum Contract {
    CONTRACT_NONE = 0,
    CONTRACT_LENGTH = 1,
    CONTRACT_FIND_IN_STRING = 2,
    CONTRACT_FIND_IN_MEMORY = 3,
    CONTRACT_COMPARE_STRINGS = 4,
    CONTRACT_COMPARE_MEMORY = 5,
    CONTRACT_COPY_STRING = 6,
    CONTRACT_APPEND = 7,
    CONTRACT_COPY_MEMORY = 8,
    CONTRACT_FILL = 9,
    CONTRACT_SPAN = 10,
    CONTRACT_SPAN_UNTIL = 11,
    CONTRACT_FIND_STRING = 12,
    CONTRACT_FIND_LAST = 13,
    CONTRACT_COMPARE_FOLDED = 14
};

/* The object is the first argument. A result of 0 is success. */
enum SyncKind {
    SYNC_LOCK = 1,
    SYNC_LOCK_SHARED = 2,
    SYNC_UNLOCK = 3,
    SYNC_POST = 4,
    SYNC_WAIT = 5, /* for a post, or for a thread's end */
    SYNC_WAIT_ON_CONDITION = 6,
    SYNC_MAKE_BARRIER = 7,
    SYNC_BARRIER = 8,
    SYNC_ONCE = 9,
    SYNC_AT_EXIT = 10,
    SYNC_EXIT = 11
};

/* The next two are stored as stacks are, and fetched by REQUEST_DETECT_STACK. In a stack of
   callers, the first address is 0. */
typedef struct {
    ULong address;
    ULong shared;
    ULong callers;
} HeldLock;

typedef struct {
    ULong pc;
    ULong callers;
    ULong locks; /* HeldLocks */
    ULong agent;
    ULong detail;
} AccessContext;

/* Follows each DetectHit, and is all zeros unless its point is POINT_RACE. */
typedef struct {
    ULong writes;
    ULong context;
    ULong rival_writes;
    ULong rival_context;
    ULong rival_clock;
    ULong rival_thread;
} Race;

/* What touched the memory, or used the value. */
enum Agent {
    BY_INSTRUCTION = 0,
    BY_FUNCTION = 1, /* detail: its name */
    BY_SYSCALL = 2,  /* detail: its number */
    BY_BRANCH = 3,
    BY_ADDRESS = 4,
    BY_JUMP = 5 /* detail: whether it is a return */
};

/* Where the value was, just before the instruction at `source_clock`. */
enum Source {
    SOURCE_NONE = 0,
    SOURCE_REGISTER = 1,       /* source: its RegisterWord */
    SOURCE_MEMORY = 2,         /* source: its address */
    SOURCE_MEMORY_OPERAND = 3, /* what that instruction loads */
    SOURCE_BASE_REGISTER = 4   /* what that instruction's address comes from */
};

typedef struct {
    ULong group;
    ULong count; /* of the group's hits so far */
    ULong clause;
    ULong clock;
    ULong thread;
    ULong stack;
    ULong point;
    ULong agent;
    ULong detail;
    ULong pointer;
    ULong width;
    ULong source_kind;
    ULong source;
    ULong source_clock;
    ULong called_at;
    ULong block_start; /* 0 when there is no block */
    ULong block_size;
    ULong born;
    ULong born_thread;
    ULong born_stack;
    ULong size_argument;
    ULong died;
    ULong died_thread;
    ULong died_stack;
    ULong pointer_argument;
    ULong fault;
    ULong variable_kind; /* a RecordKind. `died` can also be a variable's, or an unmapping */
    ULong variable_name;
    ULong variable_start;
    ULong ending;
    ULong taken_at; /* the latest instruction that took the variable's address */
    ULong is_indexed; /* that instruction added an index to it */
    ULong values[8];
} DetectHit;

typedef struct {
    ULong stack;
} StackQuery;

typedef struct {
    ULong defined;
    ULong born; /* of the live block that holds the first byte, or 0 */
    ULong born_thread;
    ULong born_stack;
} MemoryState;

enum FaultCause {
    FAULT_NOT_MAPPED = 1,
    FAULT_UNMAPPED = 2,
    FAULT_FORBIDDEN = 3,
    FAULT_STACK_EXHAUSTED = 4,
    FAULT_BEYOND_FILE = 5,
    FAULT_MISALIGNED = 6
};

/* An access of the next instruction, which faults and so is never replayed. */
typedef struct {
    ULong address;
    ULong width;
    ULong point;
    ULong base; /* 1 + a RegisterWord, or 0 */
    ULong index;
    ULong is_jump; /* the address is its target, which it has from `base` or else from memory */
    ULong is_return;
    ULong cause;   /* a FaultCause if the run dies of it, and else 0 */
} FaultingAccess;

#endif
