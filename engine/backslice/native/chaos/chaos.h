/* A recording that is watched for deadlocks, and whose threads may be scheduled adversely. */
#ifndef BACKSLICE_CHAOS_H
#define BACKSLICE_CHAOS_H

#include "mode.h"

/* Wraps the recording's mode. `folder` has the plan, and takes the reports (chaos/wire.h). */
const Mode *chaos_init(const Mode *recording, const HChar *folder);

#endif
