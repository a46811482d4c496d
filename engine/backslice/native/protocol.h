/* How Python talks to the tool. This is the one definition: Python reads the enums and the
   all-ULong structs from here (recording/layout.py). Nothing here is stored.

   A stopped tool answers requests on a Unix socket. Each message is a Header and a payload. */
#ifndef BACKSLICE_PROTOCOL_H
#define BACKSLICE_PROTOCOL_H

#include "format.h"

typedef struct {
    ULong kind;
    ULong size;
} Header;

enum Request {
    REQUEST_PROBES = 1,    /* ProbeSpec...; no reply */
    REQUEST_RUN = 2,       /* Run, then its ranges; the reply is Stopped, then HitRecord... */
    REQUEST_REGISTERS = 3, /* ThreadQuery; Registers, or nothing for an unknown thread */
    REQUEST_READ = 4,      /* Span; the readable prefix */
    REQUEST_FORK = 5,      /* carries the copy's socket; Forked */
    REQUEST_READ_FROM = 6, /* carries a stream of events, with a LogPosition; an empty reply */
    REQUEST_VISITED = 7,   /* AddressRange...; one byte: whether any has run, or is about to */
    REQUEST_UNRECORDED = 8 /* Span; the first Span in it that the recording lacks, or an empty one */
};

enum ProbeKind { PROBE_CODE = 1, PROBE_WATCH = 2, PROBE_LINE = 3, PROBE_CALL = 4, PROBE_RETURN = 5 };

enum AccessBits { ACCESS_READ = 1, ACCESS_WRITE = 2 };

/* Beside a watch's AccessBits. */
enum WatchFlags {
    WATCH_LOCATES = 16,     /* each hit is followed by where its instruction starts and ends */
    WATCH_ALTERATIONS = 32, /* also hit where a branch, or code that a slice skips, changes memory */
    WATCH_MAPPINGS = 64     /* also where memory appears outside a system call, as a stack grows */
};

/* Followed by its AddressRanges, then its programs, each a ULong size and that much bytecode.
   The first program is the condition, and may be empty. */
typedef struct {
    ULong kind;
    ULong thread; /* 0 for any */
    ULong access;
    ULong range_count;
    ULong program_count;
} ProbeSpec;

typedef struct {
    ULong start;
    ULong end;
} AddressRange;

enum HitFlags { HIT_BY_SYSCALL = 4, HIT_CONDITION_FAILED = 8 }; /* beside AccessBits */

/* Followed by one word for each program after the condition. */
typedef struct {
    ULong probe;
    ULong clock;
    ULong thread;
    ULong address;
    ULong flags;
    ULong failed_values; /* a bit for each */
} HitRecord;

enum ProbeLimits { MAX_COLLECTED = 64 };

enum RunFlags {
    RUN_KEEP_LAST = 1,   /* keep only the latest clock's hits */
    RUN_INCLUSIVE = 2,   /* also probe the instruction at `until`, without running it */
    RUN_TO_CHECK = 4,    /* stop at the next register check */
    RUN_TO_MODULE = 8,   /* stop when a file's code is mapped */
    RUN_STEP = 16,       /* stop at the step's goal */
    RUN_TRAIL = 32,      /* find the goal of a backward step that starts at `until` */
    RUN_CONTINUE_TRAIL = 64, /* the interval began with an earlier run */
    RUN_ANY_INSTRUCTION = 128,
    RUN_CHECK_INPUTS = 256 /* compare memory with the bytes that EVENT_READ holds */
};

/* Followed by the step's `within` and `enter` ranges, each sorted and disjoint. */
typedef struct {
    ULong until;
    ULong log_size;    /* how much of the event stream is there to read */
    ULong probes_from; /* instructions before this clock do not hit code probes */
    ULong max_hits;    /* stop after this many; 0 for no limit */
    ULong flags;
    ULong thread;
    ULong within_count;
    ULong enter_count;
    ULong frame_base; /* backward: calls below this are over by the step's starting point */
    ULong step[8];    /* forward: a StepState */
} Run;

/* All that a forward step has learned, so that another process can carry it on. */
typedef struct {
    ULong first;        /* 1 + the clock of the instruction that the step starts from */
    ULong frame_base;   /* code with the stack pointer below this is passed over */
    ULong in_call;      /* frame_base is that of a call which the step may enter */
    ULong returned;     /* the step's frame is gone */
    ULong signalled;    /* the next instruction starts a handler */
    ULong handler_low;  /* a handler runs while the stack pointer is above this... */
    ULong handler_base; /* ...and below this */
    ULong reserved;
} StepState;

enum StopReason {
    STOP_LIMIT = 1,
    STOP_HITS = 2,
    STOP_STEP = 3,
    STOP_THREAD_EXIT = 4,
    STOP_HELD = 5,
    STOP_DIVERGED = 6,
    STOP_CANNOT_MAP = 7,
    STOP_DAMAGED = 8,
    STOP_OTHER_INPUT = 9 /* diverged in the bytes that a system call reads */
};

typedef struct {
    ULong reason;
    ULong clock;
    ULong thread;
    ULong checked;       /* the clock of the last register check that held */
    ULong last_syscall;  /* 1 + its number, or 0 */
    ULong wild_address;  /* of the recorder's own memory, if the run went on by touching that */
    ULong outside;       /* backward: 1 + the goal's clock, or 0 if it is earlier */
    ULong inside;        /* backward: 1 + the clock of the frame's next instruction, or 0 */
    ULong frame_base;    /* backward: for the run over the interval before this one */
    ULong step[8];
} Stopped;

typedef struct {
    ULong thread;
} ThreadQuery;

typedef struct {
    ULong offset;
} LogPosition;

typedef struct {
    ULong pid; /* 0 on failure */
} Forked;

/* The recorder hands its streams over in shared memory: this, then a ring for each stream.
   Nothing is lost when it is killed, and nothing need be flushed before it blocks. */
typedef struct {
    ULong sequence;     /* odd while the next two are being changed */
    ULong clock;        /* a replay can reach this clock... */
    ULong committed[3]; /* ...with this much of each stream */
    ULong written[3];
    ULong consumed[3]; /* Python's */
    ULong hold;        /* Python's: stop before the next instruction */
    ULong handled;     /* a bit for each signal that has been given a handler, and SIGKILL's for a timer */
} SharedLog;

enum SharedSizes { SHARED_HEADER_SIZE = 4096, RING_SIZE = 4194304 };

#endif
