/* Steps in the cache. The step sees each block, whose instructions then run one at a time. A long
   call that it passes over runs at full speed, until the stack pointer rises out of its frame. */
#ifndef BACKSLICE_CACHE_STEPPING_H
#define BACKSLICE_CACHE_STEPPING_H

#include "cache/dispatch.h"

/* Call as each dispatch begins. */
void stepping_begin(void);

/* Shows the next block to the step, and cuts the budget to the step's goal. It leaves `shown` at 0
   if the step need not see what follows. Returns False if nothing can run in the cache. */
Bool stepping_show_block(Dispatch *run);

#endif
