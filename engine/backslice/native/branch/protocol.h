/* How Python runs a branch, and alters a live program. Python reads this as it does protocol.h.

   A branch is a replay whose log is written just in time. It runs until it needs something that
   its instructions cannot supply, and Python's sandbox answers with ordinary events. */
#ifndef BACKSLICE_BRANCH_PROTOCOL_H
#define BACKSLICE_BRANCH_PROTOCOL_H

#include "format.h"

/* Each has a reply, which is empty unless it is named here. */
enum BranchRequest {
    /* For a replay: */
    BRANCH_CONFINE = 300,   /* translate code as a branch needs it, but go on replaying */
    BRANCH_TRANSLATE = 301, /* addresses: translate these blocks now, for later copies */
    BRANCH_BEGIN = 302,     /* BranchBegin: leave the log, for good */
    BRANCH_USE_LOG = 303,   /* carries an event stream that begins like the present one */
    BRANCH_USE_FILES = 304, /* carries its folder of stored files */
    /* For a branch: */
    BRANCH_RESUME = 310,     /* BranchRun, then events; BranchStop, then the tool's own events */
    BRANCH_TRANSLATED = 311, /* the addresses of the blocks translated since BRANCH_TRANSLATE */
    /* For a branch or a live program: */
    BRANCH_APPLY = 320,    /* events; a word, which is 0 if all were applied */
    BRANCH_REDIRECT = 321, /* RedirectSpec, then RuleSpec...; no rules end it */
    BRANCH_COUNTS = 322,   /* an Instance for each redirect: the latest so far */
    BRANCH_SEGMENTS = 323, /* Segment..., in order of address */
    /* For a live program: */
    BRANCH_COMMIT = 330 /* the alterations are complete: make them part of the recording */
};

typedef struct {
    ULong logged; /* 0 if nobody wants the tool's own events */
    ULong enough_bytes; /* a run pauses after so many of those, or so many instances of redirects */
    ULong enough_instances;
} BranchBegin;

typedef struct {
    ULong until; /* stop exactly here */
    ULong pause; /* stop at some cheap place soon after this */
} BranchRun;

enum BranchReason {
    BRANCH_PAUSED = 1,
    BRANCH_SYSCALL = 2,       /* the `syscall` instruction has taken its tick */
    BRANCH_UNPREDICTABLE = 3, /* `detail` has a bit for each register that it wrote */
    BRANCH_FAULT = 4,         /* `detail` is the signal; the instruction has not run */
    BRANCH_TRAP = 5,          /* `int3` has run */
    BRANCH_HALTED = 6,
    BRANCH_REFUSED = 7 /* an event could not be applied */
};

typedef struct {
    ULong reason;
    ULong clock;
    ULong hash;
    ULong instances; /* of all redirects, so far */
    ULong detail;
    ULong code;
    ULong address;
    ULong word[18]; /* the first of Registers */
} BranchStop;

typedef struct {
    ULong alteration;
    ULong thread; /* 0 for any */
    ULong seen;   /* instances so far */
    ULong first;  /* the instances from this number on are altered... */
    ULong last;   /* ...up to and including this one */
} RedirectSpec;

enum RuleKind {
    RULE_JUMP = 1,   /* before `at`: go on at `to` */
    RULE_DIVERT = 2, /* after `at`, on arriving at `next`: go on at `to` */
    RULE_INVERT = 3, /* `at` tests the condition code, and is followed by `next` or `to` */
    RULE_HALT = 4    /* before `at`: stop */
};

typedef struct {
    ULong kind;
    ULong at;
    ULong next;
    ULong to;
    ULong condition;
} RuleSpec;

typedef struct {
    ULong start;
    ULong end;
    ULong protection;
    ULong is_file;
} Segment;

#endif
