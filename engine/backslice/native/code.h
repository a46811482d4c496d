/* Code that the program may rewrite. Both engines check its bytes each time before they run it. */
#ifndef BACKSLICE_CODE_H
#define BACKSLICE_CODE_H

#include "core.h"

/* Whether the code at this address can change while it stays executable. */
Bool code_may_change(Addr address);

/* Tells VEX whether to check the block that it is about to translate. */
void code_prepare_vex(Addr start);

/* Ends a block of such code after its first write to memory, which may change what follows. */
void code_cut_after_write(IRSB *block);

#endif
