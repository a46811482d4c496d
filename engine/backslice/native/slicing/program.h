/* The traced code, made ready for the walk: each instruction's effects, and its Site. */
#ifndef BACKSLICE_SLICING_PROGRAM_H
#define BACKSLICE_SLICING_PROGRAM_H

#include "slicing/effects.h"

enum { SIMPLE_OUTPUTS = 4 };

typedef struct {
    ULong place; /* the site's function and line together, for one quick comparison */
    UInt enter;  /* the site's */
    UChar item_count;
    UChar code_class;
    Bool is_simple; /* it stays in its frame, and has at most SIMPLE_OUTPUTS */
    Bool uses_noted;
    UChar count_before_flags; /* the outputs from here on are flags, which are mostly dead */
    Effects effects;
    Addr pc;
    const Site *site;
    const TracedInstruction *traced;
    UChar base;             /* 1 + which operand of a sum is the pointer, once Python has said */
    UShort branch_nearness; /* the best that was recorded */
    struct Account *account; /* blame/tallies.c's */
    Product outputs[]; /* those of `effects`, then their operands: near, for the cache's sake */
} Instruction;

void program_init(const Pruned *pruned, UInt count);
void program_add_sites(const Site *sites, UInt count);
void program_forget_sites(void);

const Site *program_site(Addr pc);

static inline ULong place_of_site(const Site *site) { return site->function << 32 | site->line; }

extern ULong program_epoch;

/* Returns whether it could. If not, Python must first give the Site of `*missing`. */
Bool program_prepare(TracedBlock *block, Addr *missing);

#endif
