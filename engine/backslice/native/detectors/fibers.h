/* Stacks that a thread has left and may come back to: those of coroutines and fibers. */
#ifndef BACKSLICE_DETECTORS_FIBERS_H
#define BACKSLICE_DETECTORS_FIBERS_H

#include "core.h"

/* Generated code calls this when the stack pointer is loaded with a value that lies outside the
   innermost frame. That is a `longjmp`, an exception, or a change of stacks. */
void fibers_stack_moved(Addr old_sp, Addr sp, ULong tag);

#endif
