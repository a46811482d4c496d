/* The hits of the current run, on their way to Python. */
#ifndef BACKSLICE_HITS_H
#define BACKSLICE_HITS_H

#include "core.h"
#include "protocol.h"

/* Asks for a stop when the run has all that it wanted. */
void hits_add(const HitRecord *hit, const ULong *values, UInt value_count);

/* Valid until the next hit. */
const void *hits_take(SizeT *size);

#endif
