/* The table of probes, and those that hit on code: addresses and executions of lines. */
#ifndef BACKSLICE_PROBES_H
#define BACKSLICE_PROBES_H

#include "instrument.h"
#include "stops/bytecode.h"
#include "stops/ranges.h"

typedef struct {
    const ProbeSpec *spec;
    Ranges ranges;
    Program *programs;
    /* For a line: its latest instruction, if the line can simply go on from there. */
    ULong next_clock;
    Addr last_address;
} Probe;

extern const Instrumenter probes_instrumenter;

/* Takes the payload of REQUEST_PROBES. Discards only the translations that must change. */
void probes_replace(const void *specs, SizeT size);

/* Reports a hit with its values, unless its thread or its condition rules it out. */
void probes_hit(UInt index, const GuestState *state, Addr address, ULong clock);

/* Probes the instruction that is about to run, from outside generated code. */
void probes_visit_instruction(const GuestState *state);

/* For the code cache: whether the instruction at an address is probed, and the visit before it
   runs. That returns whether the run must stop there. */
Bool probes_cover(Addr address);
Bool probes_visit_before(const GuestState *state, ULong clock, BlockEnd end, Addr next);

/* Other code may run before the thread's next instruction. */
void probes_thread_interrupted(const GuestState *state);

#endif
