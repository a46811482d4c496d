/* Gives the processor to the program's code in the cache, and takes it back. */
#ifndef BACKSLICE_CACHE_PROCESSOR_H
#define BACKSLICE_CACHE_PROCESSOR_H

#include "cache/emit.h"

/* What code in the cache and the dispatcher share. The assembly in processor.c knows the order. */
typedef struct {
    ULong registers[REGISTER_COUNT];
    ULong flags;
    ULong tool_stack;
    const UChar *entry;
    UChar *vectors;
    ULong exit;                   /* which way out was taken: see exits.h */
    ULong address;                /* of an indirect jump's target, or of a watched access */
    ULong spills[REGISTER_COUNT]; /* the program's values, while our own code uses a register */
    ULong fs_base;
    ULong negated_stack_limit; /* see emit_stack_limit_guard */
} Processor;

extern Processor processor;

/* Code in the cache jumps here to make `processor_run` return. */
extern const UChar processor_leave[];

/* Whether the host has what these functions need. */
Bool processor_is_capable(void);

/* Call in each new thread of the host. */
void processor_thread_started(ThreadId tid);

/* Between these two, the flags and the floating-point unit are current only after
   `processor_update`. The first returns False if the state cannot be loaded. */
Bool processor_acquire(ThreadId tid, const GuestState *state);
void processor_release(GuestState *state);
void processor_update(GuestState *state);

void processor_run(GuestState *state, const UChar *entry);

static inline ULong *general_registers(GuestState *state) { return &state->guest_RAX; }

static inline void emit_spill(Zone *zone, enum Register reg) { emit_store(zone, &processor.spills[reg], reg); }
static inline void emit_unspill(Zone *zone, enum Register reg) { emit_load(zone, reg, &processor.spills[reg]); }

#endif
