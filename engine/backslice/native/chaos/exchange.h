/* The tool's end of the files in wire.h. */
#ifndef BACKSLICE_CHAOS_EXCHANGE_H
#define BACKSLICE_CHAOS_EXCHANGE_H

#include "chaos/wire.h"
#include "core.h"

extern Plan plan;
extern Order planned_orders[MAX_ORDERS];

/* NULL until the process needs one. */
extern Report *report;

/* Returns whether the plan could be read. */
Bool exchange_init(const HChar *folder);

/* Makes the report, if there is none. Returns whether there is one now. */
Bool exchange_open_report(void);

#endif
