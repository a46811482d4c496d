/* Keeps the tool out of what /proc says about the program. */
#ifndef BACKSLICE_OVERRIDES_PROCFS_H
#define BACKSLICE_OVERRIDES_PROCFS_H

#include "core.h"

/* Gives the process the program's name, command line and environment, for `ps` too. */
void procfs_introduce(const HChar *name);

/* For a path in this process's folder of /proc, or one of its threads': what follows that. Else NULL. */
const HChar *procfs_own_entry(const HChar *path);

#endif
