/* Instructions whose results depend on the machine or the moment, so that the log supplies them. */
#ifndef BACKSLICE_UNPREDICTABLE_H
#define BACKSLICE_UNPREDICTABLE_H

#include "instrument.h"

/* Ends the block after the first such instruction. Returns a bit for each register it writes. */
ULong unpredictable_cut(IRSB *code);

/* `pushf` and `lahf` show flags that the manual leaves undefined, on which processors and VEX
   differ. So a recording stops to log the flags before each. */
void unpredictable_log_flags_first(Builder *builder);

/* A bit for each register that the recorder must log, now that the thread has stopped. */
ULong unpredictable_take(ThreadId tid);

#endif
