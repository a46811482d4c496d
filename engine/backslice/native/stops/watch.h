/* Probes on memory: any number of them, of any size. */
#ifndef BACKSLICE_WATCH_H
#define BACKSLICE_WATCH_H

#include "stops/probes.h"

extern const Instrumenter watch_instrumenter;

/* Picks the watch probes from the table, which must outlive them. */
void watch_replace(const Probe *probes, UInt count);

/* The kernel touches memory for the thread at the current clock: in a system call, or for a signal. */
void watch_syscall_access(UInt thread, Addr address, SizeT size, UInt access);

/* Call when a run is about to start: it may need other code. */
void watch_prepare(void);

/* The code cache only finds accesses that may hit, and has VEX run those. It checks these
   AccessBits. An access of this size is far from all watches if the filter is 0 at the low 16 bits
   of its address. */
UInt watch_checked_access(void);
const UChar *watch_filter_by_low_bits(UInt size);

/* How many of these bytes, from the lowest or from the highest, come before any watched one. */
SizeT watch_distance(Addr address, SizeT size, UInt access, Bool from_highest);

#endif
