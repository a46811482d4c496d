/* The program's heap and main stack. The core would stop the first at 8 MB, and the second a page
   short of its limit at the start. */
#ifndef BACKSLICE_OVERRIDES_GROWTH_H
#define BACKSLICE_OVERRIDES_GROWTH_H

#include "core.h"

/* Before the program's first memory is logged. */
void brk_init(void);

/* As `brk` does. Returns the break that holds afterwards. */
Addr brk_move(Addr wanted);

/* Maps all of the stack that its limit allows, as a replay has it. */
void stack_fill_limit(void);

Bool stack_holds(Addr address);

#endif
