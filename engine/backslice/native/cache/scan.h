/* Reads the block of the program's code that starts at an address. */
#ifndef BACKSLICE_CACHE_SCAN_H
#define BACKSLICE_CACHE_SCAN_H

#include "cache/classify.h"
#include "cache/exits.h"

enum { LONGEST_SCAN = 64 };

typedef struct {
    Addr start;
    Addr end;      /* of the instructions */
    UInt size;     /* of all the bytes that were looked at */
    Bool may_change;
    UInt count;
    Instruction instructions[LONGEST_SCAN];
    Kind last_kind;
    ExitReason obstacle; /* what the instruction at `end` needs. EXIT_UNLINKED for nothing */
} Scan;

typedef enum {
    SCAN_BLOCK,
    SCAN_SINGLE,
    SCAN_STEP,  /* a block whose instructions will each run on their own */
    SCAN_AHEAD, /* a block that may never run, and may not even be code */
} ScanPurpose;

/* Returns False if the address is not executable, or a block is better left until it runs. */
Bool scan(Addr start, ScanPurpose purpose, Scan *block);

#endif
