#include "chaos/orders.h"

#include "chaos/conflicts.h"
#include "chaos/exchange.h"
#include "chaos/holds.h"
#include "chaos/sites.h"
#include "clock.h"

typedef struct {
    ULong made;
    Runner *held; /* its hold may have ended since */
    const Site *site;
    Addr address;
} Attempt;

static Attempt attempts[MAX_ORDERS];

void orders_init(void) { VG_(memset)(attempts, 0, sizeof attempts); }

static Bool is_waiting(const Attempt *attempt) { return attempt->held && attempt->held->hold.rank; }

static Bool awaits(UInt order, Addr address, const Site *site)
{
    const Attempt *attempt = &attempts[order];
    return site->first_of >> order & 1 && is_waiting(attempt) &&
           attempt->address / GRANULE == address / GRANULE;
}

Bool orders_await(Addr address, const Site *site)
{
    for (UInt order = 0; order < plan.orders; order++)
        if (awaits(order, address, site))
            return True;
    return False;
}

void orders_hold(Addr address, const Site *site)
{
    for (UInt order = 0; order < plan.orders; order++) {
        Attempt *attempt = &attempts[order];
        if (attempt->held == running)
            attempt->held = NULL;
        if (!(site->second_of >> order & 1) || is_waiting(attempt))
            continue;
        const Order *planned = &planned_orders[order];
        if (site->count > planned->skip && attempt->made < planned->attempts) {
            *attempt = (Attempt){attempt->made + 1, running, site, address};
            if (!running->hold.active)
                hold_for_order(running, MAX_ORDERS - order);
        }
    }
}

void orders_complete(Addr address, const Site *site)
{
    for (UInt order = 0; order < plan.orders; order++) {
        if (!awaits(order, address, site))
            continue;
        const Attempt *attempt = &attempts[order];
        Forced *forced = &report->forced[order];
        *forced = (Forced){attempt->held->number, running->number, clock_now, {0}, {0}};
        UInt length = sizeof forced->held_path / sizeof *forced->held_path;
        sites_write_path(attempt->held - runners, attempt->site, forced->held_path, length);
        sites_write_path(running - runners, site, forced->other_path, length);
        hold_end(attempt->held);
        /* Some bugs need the held access at once, and others need this thread to get further. */
        running->gives_way = runner_draw(running, 3) != 0;
    }
}
