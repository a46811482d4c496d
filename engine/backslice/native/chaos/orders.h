/* Brings about the orders of accesses that the plan asks for. */
#ifndef BACKSLICE_CHAOS_ORDERS_H
#define BACKSLICE_CHAOS_ORDERS_H

#include "chaos/wire.h"
#include "core.h"

void orders_init(void);

/* Whether a held thread waits for the running one to make this access. */
Bool orders_await(Addr address, const Site *site);

/* Before the access: holds the running thread, if that serves an order. */
void orders_hold(Addr address, const Site *site);

/* The access is made now: lets go of the threads that waited for it. */
void orders_complete(Addr address, const Site *site);

#endif
