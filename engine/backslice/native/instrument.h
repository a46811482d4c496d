/* Turns VEX's code for a block into ours: the clock, the deadline, and what instrumenters add. */
#ifndef BACKSLICE_INSTRUMENT_H
#define BACKSLICE_INSTRUMENT_H

#include "blocks.h"

/* After changing these, discard all translations. */
typedef struct {
    Bool stoppable;     /* obey the deadline, probes and steps */
    Bool may_fault;     /* the code has not run before, so keep the state exact at each access */
    Bool real_syscalls; /* otherwise a `syscall` instruction does nothing */
    Bool confined;      /* for a branch: see branch/confine.h */
} InstrumentOptions;

extern InstrumentOptions instrument_options;

/* The cheapest way to the scheduler: with an empty range it does nothing there. Ijk_Yield would
   end the time slice. */
#define LEAVE Ijk_InvalICache

typedef struct {
    const IRSB *in;
    IRSB *out;
    const Block *block;
    UInt index;       /* of the instruction being copied */
    IRExpr *budget;   /* as the block began */
    UInt counted;     /* the instructions already taken from the stored budget */
} Builder;

/* Something that adds code to blocks. Each function may be NULL. They are called in this order
   for each instruction. One that switches itself on or off discards the translations it needs. */
typedef struct {
    /* While this is true, all code runs on VEX. NULL if the code cache does the same job. */
    Bool (*is_on)(void);
    /* The previous instruction of the block, if there is one, is complete. */
    void (*between_instructions)(Builder *builder);
    /* The instruction may still not run: this is the place for builder_leave_if. */
    void (*before_instruction)(Builder *builder);
    /* Each of the instruction's own statements, from its IMark on, before and after it is copied. */
    void (*before_statement)(Builder *builder, const IRStmt *statement);
    void (*after_statement)(Builder *builder, const IRStmt *statement);
    /* After the last instruction, unless a side exit left the block. */
    void (*end_block)(Builder *builder);
} Instrumenter;

IRSB *instrument_block(IRSB *in);

/* Whether something is on that the code cache cannot do. */
Bool instrument_needs_vex(void);

/* The clock of the instruction being copied. */
IRExpr *builder_clock(Builder *builder);

/* Goes back to the scheduler, and so to the mode's `stopped`, before the instruction. */
void builder_leave_if(Builder *builder, IRExpr *condition);

#endif
