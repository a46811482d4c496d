/* The ways in which code leaves the cache, and where in the program it then is. */
#ifndef BACKSLICE_CACHE_EXITS_H
#define BACKSLICE_CACHE_EXITS_H

#include "cache/processor.h"

typedef enum {
    EXIT_UNLINKED,   /* a direct jump whose target has no code yet */
    EXIT_INDIRECT,   /* likewise, to `processor.address` */
    EXIT_COUNTER,    /* a counter has run out */
    EXIT_NEAR_WATCH, /* `processor.address` may be watched */
    EXIT_CHANGED,    /* the program has rewritten this code */
    EXIT_SINGLY,     /* the dispatcher must run the next instruction on its own */
    EXIT_TO_VEX,     /* VEX must run the next instruction */
    EXIT_SYSCALL,    /* this and the next come after their instruction */
    EXIT_PAUSE,
    EXIT_FAULT,
} ExitReason;

typedef struct {
    Addr pc;
    Short uncounted; /* instructions that have run, less those that the counters have been charged */
    UShort spilled;  /* a bit for each register whose value is in `processor.spills` */
} __attribute__((packed, aligned(4))) Position;

typedef struct {
    Position position;
    UChar reason;
    UChar subject; /* the counter, or the AccessBits */
    UShort amount; /* the charge, or the size of the access or of the changed code */
    UChar *code;   /* the offset to link, or where to go on */
} CacheExit;

void exits_open(void);
void exits_empty(void);
Bool exits_have_room(SizeT count);

/* Writes code that leaves the cache. The result can be completed until that code runs. */
CacheExit *emit_exit(Zone *zone, CacheExit exit);

/* The offset of a jump to such code, which goes in the exit zone. */
CacheExit *emit_offset_to_exit(Zone *zone, CacheExit exit);

/* The exit that was last taken. */
const CacheExit *exit_taken(void);

/* Says where the program is if the code that follows in the main zone faults. The reason is
   EXIT_FAULT for an instruction of its own, or EXIT_TO_VEX for ours that stand in for one. */
void exits_note_fault(Position position, ExitReason reason);

/* Makes the exit for a fault at this address the one taken. False if it is not in the cache. */
Bool exits_take_fault(Addr host_address);

#endif
