/* The traced code, made ready for the walk: each instruction's effects, and its Site. */
#ifndef BACKSLICE_SLICING_PROGRAM_H
#define BACKSLICE_SLICING_PROGRAM_H

#include "slicing/effects.h"

typedef struct Instruction {
    struct Instruction *next; /* this and the key are the hash table's */
    Addr pc;
    Effects effects;
    ULong place; /* the site's function and line together, for one quick comparison */
    const Site *site;
    UChar code_class;
    Bool uses_noted;
    UChar base;             /* 1 + which operand of a sum is the pointer, once Python has said */
    UShort branch_nearness; /* the best that was recorded */
    TracedInstruction traced;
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
