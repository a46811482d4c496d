/* The hash of a stretch of memory that EVENT_DIGEST holds. Part of the stored format. */
#ifndef BACKSLICE_DIGEST_H
#define BACKSLICE_DIGEST_H

#include "core.h"

ULong digest_of(const void *bytes, SizeT size);

#endif
