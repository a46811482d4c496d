/* Lets the code cache run a program that has regions, although it cannot see accesses to them.

   The regions are protected on the host, so an access faults and is done again on VEX. That opens
   the memory around it, and the program stays on VEX until it has left such memory alone for a
   while. A private page that has been logged stays open for good. */
#ifndef BACKSLICE_SHARED_GUARDS_H
#define BACKSLICE_SHARED_GUARDS_H

#include "core.h"

/* While this is true, all code must run on VEX. */
Bool guards_are_open(void);

/* From this clock on, generated code should leave, so that they can be closed. */
extern ULong guards_close_at;

/* The range has become a region, or has had its protection set. */
void guards_place(Addr start, Addr end);

/* Whether a fault at this address may be a guard's. */
Bool guards_cover(Addr address);

/* For the tool or the kernel. It lasts until guards_close. */
void guards_open(Addr address, SizeT size);

/* For an instruction at this clock. */
void guards_pass(Addr address, SizeT size, ULong clock);

/* If `may` is false, they stay open for another while. */
void guards_close(Bool may);

/* Gives the range one protection, so that the kernel sees one mapping, until guards_place. */
void guards_join(Addr start, Addr end);

/* Gives a range that is no longer a region the protection that the program asked for. */
void guards_remove(Addr start, Addr end);

#endif
