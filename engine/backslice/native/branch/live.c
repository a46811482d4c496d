#include "branch/live.h"

#include "branch/alter.h"
#include "branch/redirect.h"
#include "guest.h"
#include "record/log.h"
#include "record/threads.h"
#include "replay/events.h"
#include "replay/memory.h"
#include "replay/reader.h"
#include "shared/shared.h"

static Bool changed;

static void log_change(enum EventKind kind, const void *payload, SizeT size)
{
    log_event(kind, guest_thread, payload, size);
    changed = True;
}

void live_redirect(ThreadId tid, Bool before_syscall)
{
    GuestState *state = &recorded_thread(tid)->replayed;
    changed = False;
    redirect_arrive(state, log_change);
    if (!before_syscall)
        redirect_depart(state, log_change);
    if (changed)
        guest_store(tid, state);
}

static Bool apply_and_log(const Event *event)
{
    ThreadId tid = VG_(get_running_tid)();
    GuestState *state = &recorded_thread(tid)->replayed;
    const void *payload = event_payload(event);
    if (event->kind == EVENT_REGISTERS) {
        events_change_registers(state, payload, event->size);
        guest_store(tid, state);
    } else if (event->kind == EVENT_MEMORY) {
        const MemoryWrite *write = payload;
        if (!memory_write(write->address, write + 1, event->size - sizeof *write))
            return False;
        log_bytes(guest_thread, write->cause, write->address, write + 1, event->size - sizeof *write);
        return changed = True;
    } else if (event->kind == EVENT_PROTECT) {
        const Protection *change = payload;
        if (!memory_protect(change->address, change->size, change->protection))
            return False;
        shared_reprotected(change);
    }
    log_change(event->kind, payload, event->size);
    return True;
}

void live_answer(const Header *header, const void *payload, Int fd UNUSED)
{
    if (header->kind == BRANCH_COMMIT) {
        live_redirect(VG_(get_running_tid)(), False);
        log_commit();
        control_reply(NULL, 0);
    } else if (!alter_answer(header, payload, apply_and_log)) {
        VG_(tool_panic)("unknown request");
    }
}
