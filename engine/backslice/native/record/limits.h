/* Tells the user, at once, that the program has done something that a recording cannot follow. */
#ifndef BACKSLICE_LIMITS_H
#define BACKSLICE_LIMITS_H

#include "core.h"
#include "format.h"

void limit_met(enum LimitKind kind, ULong detail);

#endif
