/* The goal of a backward step, found while running forward over one interval.

   For each open frame we keep the latest instruction outside the step's ranges. A frame's
   return forgets its own. When a frame that opened before the interval returns, all that we have
   seen was inside it, and the search must go on in the interval before. */
#ifndef BACKSLICE_TRAIL_H
#define BACKSLICE_TRAIL_H

#include "blocks.h"
#include "stops/ranges.h"

void trail_begin(void);

/* The first `count` instructions of the block will run. */
void trail_visit(const Block *block, UInt count, ULong clock, Addr sp, Ranges within);

/* `sp` is that after the instruction at `clock`. */
void trail_call(ULong clock, Addr sp);
void trail_return(ULong clock, Addr sp, Bool entered);

void trail_signal(Addr sp);
void trail_signal_return(Addr sp);

/* `sp` is 0 if the thread is not the running one. With a `frame_base`, that closes the frames
   below it, so pass one only at the interval's very end. */
void trail_end(Addr sp, Addr frame_base, Stopped *report);

#endif
