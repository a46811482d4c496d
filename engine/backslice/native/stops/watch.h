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

#endif
