#ifndef BACKSLICE_BLAME_WALK_H
#define BACKSLICE_BLAME_WALK_H

#include "replay/passes.h"

extern const Pass blame_pass;

#endif
