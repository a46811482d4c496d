/* The tool either records or replays. main.c passes the core's callbacks on to the mode. */
#ifndef BACKSLICE_MODE_H
#define BACKSLICE_MODE_H

#include "core.h"

/* The format that is being written or replayed, from `--format`. An old recording is replayed by
   the rules that it was made under, and so are its branches, cuts and snapshots. */
extern Int recording_format;

/* What Python passes in `--descriptors`, in this order. */
typedef struct {
    Int messages; /* Valgrind's own log */
    Int control;
    Int log;   /* recording: the shared memory; replay: the event stream */
    Int files; /* the folder of stored files */
    Int family; /* recording: the socket that all its processes share */
    Int program; /* after an exec: the file that was run */
} Descriptors;

typedef struct {
    Bool live;          /* it starts stopped, and obeys Python's runs */
    ULong segment;      /* its id in the recording */
    const HChar *argv0; /* after an exec: the name that the program was given. Else NULL */
    const HChar *name;  /* the path that was run, which names the process */
} RecordOptions;

typedef struct {
    /* The thread is about to enter generated code. Its registers can no longer be changed. */
    void (*starting)(ThreadId tid);
    /* It has left generated code, and the clock is exact. Returns whether it changed the thread's
       program counter. */
    Bool (*stopped)(ThreadId tid);
    /* The core has a signal for the thread. After a fault this comes before `stopped`. */
    void (*signalled)(ThreadId tid, const vki_siginfo_t *info, Bool in_generated_code);
    void (*before_syscall)(ThreadId tid, UInt number, const UWord *args);
    void (*after_syscall)(ThreadId tid, UInt number, const UWord *args, SysRes result);
    void (*finished)(void);
} Mode;

const Mode *record_init(const Descriptors *descriptors, const RecordOptions *options);
const Mode *replay_init(const Descriptors *descriptors);

#endif
