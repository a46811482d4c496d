/* A child of `vfork` or `posix_spawn` borrows its parent's memory until it execs or ends. Under the
   core it has a copy, so it writes down what it changes, and the parent then makes the changes. */
#ifndef BACKSLICE_OVERRIDES_VFORKS_H
#define BACKSLICE_OVERRIDES_VFORKS_H

#include "overrides/overrides.h"

/* Makes the child, with these arguments for `clone`. The parent returns when it has its memory back. */
void vforks_clone(Call *call, CallArguments clone);

/* Before any other fork, whose child has no say in the grandparent's memory. */
void vforks_fork(Call *call, CallArguments fork);

/* After a call that has changed the address space. */
void vforks_note_mapping(Call *call);

/* Before an exec, and at the end. */
void vforks_return_memory(void);

#endif
