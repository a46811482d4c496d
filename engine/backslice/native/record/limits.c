#include "record/limits.h"

#include "record/log.h"
#include "record/threads.h"

void limit_met(enum LimitKind kind, ULong detail)
{
    static ULong told[LIMIT_KINDS]; /* 1 + the latest detail, so that a loop fills no log */
    if (!log_is_open() || told[kind] == detail + 1)
        return;
    told[kind] = detail + 1;
    log_note(NOTE_LIMIT, recorded_running(), &(LimitMet){kind, detail}, sizeof(LimitMet));
    log_commit();
}
