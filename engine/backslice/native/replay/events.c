#include "replay/events.h"

#include "clock.h"
#include "control.h"
#include "digest.h"
#include "guest.h"
#include "mode.h"
#include "replay/memory.h"
#include "replay/passes.h"
#include "replay/reader.h"
#include "replay/threads.h"
#include "replay/unrecorded.h"
#include "stops/step.h"
#include "stops/watch.h"

enum { APPLIED = 0 };

static Syscall latest_call;
static UInt latest_caller;
static ULong latest_call_clock = NEVER;

const Syscall *events_current_call(void)
{
    return latest_call_clock == clock_now ? &latest_call : NULL;
}

static void note_call(Syscall call)
{
    latest_call = call;
    latest_call_clock = clock_now;
}

/* What builds the first state is no write. */
static void watch_mapping(UInt thread, Addr address, SizeT size)
{
    watch_syscall_access(thread, address, size, events_current_call() ? ACCESS_WRITE : WATCH_MAPPINGS);
}

static UInt check(const GuestState *state, const Check *expected)
{
    if (guest_hash(state) != expected->hash)
        return STOP_DIVERGED;
    control_report.checked = clock_now;
    if (control_run.flags & RUN_TO_CHECK)
        control_request_stop(STOP_LIMIT);
    return APPLIED;
}

static Bool is_readable(Addr address, SizeT size)
{
    return guest_accessible(address, size, VKI_PROT_READ) == size;
}

static UInt check_digest(const Digest *expected)
{
    Bool same = is_readable(expected->address, expected->size) &&
                digest_of((const void *)expected->address, expected->size) == expected->hash;
    return same ? APPLIED : STOP_OTHER_INPUT;
}

/* Format 1 also logged the length that these calls return, as if it had been given to them. */
static Bool may_follow_the_call(UInt thread, const Span *span)
{
    if (recording_format != 1 || span->size != sizeof(UInt))
        return False;
    const Syscall *call = events_current_call();
    return !call || thread != latest_caller || call->number == __NR_accept ||
           call->number == __NR_accept4 || call->number == __NR_recvfrom ||
           call->number == __NR_getsockname || call->number == __NR_getpeername ||
           call->number == __NR_getsockopt;
}

static UInt read_memory(UInt thread, const Span *span, SizeT logged)
{
    if (control_run.flags & RUN_CHECK_INPUTS && !may_follow_the_call(thread, span) &&
        !(is_readable(span->address, logged) &&
          VG_(memcmp)((const void *)span->address, span + 1, logged) == 0))
        return STOP_OTHER_INPUT;
    watch_syscall_access(thread, span->address, span->size, ACCESS_READ);
    return APPLIED;
}

static UInt change_registers(GuestState *state, const RegisterChange *change, SizeT size)
{
    const ULong *value = (const ULong *)(change + 1);
    for (UInt word = 0; word < REGISTER_WORDS; word++) {
        if (!((word < 64 ? change->low_mask : change->high_mask) >> word % 64 & 1))
            continue;
        if ((const UChar *)(value + 1) > (const UChar *)change + size)
            return STOP_DAMAGED;
        guest_set_word(state, word, *value++);
    }
    return APPLIED;
}

static UInt write_memory(UInt thread, const MemoryWrite *write, SizeT size)
{
    Bool from_outside = write->cause == CAUSE_SHARED || write->cause == CAUSE_FIRST_TOUCH;
    static const UChar zeros[VKI_PAGE_SIZE];
    if (write->cause == CAUSE_FIRST_TOUCH && size < sizeof zeros)
        memory_force(write->address, zeros, sizeof zeros);
    if (!(from_outside ? memory_force : memory_write)(write->address, write + 1, size))
        return STOP_DIVERGED;
    if (write->cause == CAUSE_SYSCALL || write->cause == CAUSE_SIGNAL || write->cause == CAUSE_SHARED)
        watch_syscall_access(thread, write->address, size, ACCESS_WRITE);
    else if (write->cause == CAUSE_MAPPING)
        watch_mapping(thread, write->address, size);
    else if (write->cause != CAUSE_FIRST_TOUCH)
        watch_syscall_access(thread, write->address, size, WATCH_ALTERATIONS);
    return APPLIED;
}

static UInt apply_to_thread(const Event *event, GuestState *state)
{
    const void *payload = event_payload(event);
    switch (event->kind) {
    case EVENT_CHECK:
        return check(state, payload);
    case EVENT_REGISTERS:
        return change_registers(state, payload, event->size);
    case EVENT_SWITCH:
        guest_thread = event->thread;
        return APPLIED;
    case EVENT_THREAD_EXIT:
        step_thread_exited(event->thread);
        threads_exit(event->thread);
        return APPLIED;
    case EVENT_SIGNAL:
        step_signal_delivered(event->thread, state->guest_RSP);
        return APPLIED;
    case EVENT_SYSCALL:
        note_call(*(const Syscall *)payload);
        latest_caller = event->thread;
        control_report.last_syscall = 1 + ((const Syscall *)payload)->number;
        if (((const Syscall *)payload)->number == __NR_rt_sigreturn)
            step_signal_returning(event->thread, state->guest_RSP);
        return APPLIED;
    default:
        return STOP_DAMAGED;
    }
}

static UInt apply(const Event *event)
{
    const void *payload = event_payload(event);
    const Span *span = payload;
    passes_before_event(event);
    switch (event->kind) {
    case EVENT_THREAD_START:
        return threads_start(event->thread) ? APPLIED : STOP_DAMAGED;
    case EVENT_MEMORY:
        return write_memory(event->thread, payload, event->size - sizeof(MemoryWrite));
    case EVENT_READ:
        return read_memory(event->thread, span, event->size - sizeof *span);
    case EVENT_DIGEST:
        return check_digest(payload);
    case EVENT_MAP:
        watch_mapping(event->thread, span->address, span->size);
        return memory_map(payload) ? APPLIED : STOP_CANNOT_MAP;
    case EVENT_UNMAP:
        return memory_unmap(span->address, span->size) ? APPLIED : STOP_CANNOT_MAP;
    case EVENT_UNRECORDED:
        if (guest_accessible(span->address, span->size, VKI_PROT_NONE) < span->size)
            return STOP_DAMAGED;
        unrecorded_set(span->address, span->size, True);
        return unrecorded_protect(span->address, span->size) ? APPLIED : STOP_CANNOT_MAP;
    case EVENT_PROTECT:
        return memory_protect(span->address, span->size, ((const Protection *)payload)->protection)
                   ? APPLIED
                   : STOP_CANNOT_MAP;
    case EVENT_MOVE:
        watch_mapping(event->thread, ((const Move *)payload)->target, ((const Move *)payload)->size);
        return memory_move(payload) ? APPLIED : STOP_CANNOT_MAP;
    case EVENT_SKIP:
        if (((const Skip *)payload)->clock < clock_now || ((const Skip *)payload)->clock >= NEVER)
            return STOP_DAMAGED;
        clock_now = ((const Skip *)payload)->clock;
        return APPLIED;
    case EVENT_SNAPSHOT:
        if (((const Snapshot *)payload)->size > control_run.log_size)
            return STOP_DAMAGED;
        if (guest_thread)
            reader_advance(((const Snapshot *)payload)->size);
        return APPLIED;
    case EVENT_RESULT: /* other threads may have made calls since this one began */
        latest_caller = 0;
        note_call((Syscall){.number = ((const SyscallResult *)payload)->number});
        return APPLIED;
    case EVENT_ALTERATION:
    case EVENT_INSTANCE:
    case EVENT_DESCRIPTOR:
    case EVENT_FILE_FACT:
    case EVENT_CREDENTIALS:
    case EVENT_FILTER:
        return APPLIED;
    default: {
        GuestState *state = threads_find(event->thread);
        return state ? apply_to_thread(event, state) : STOP_DAMAGED;
    }
    }
}

Bool events_apply(const Event *event) { return apply(event) == APPLIED; }

Bool events_change_registers(GuestState *state, const RegisterChange *change, SizeT size)
{
    return change_registers(state, change, size) == APPLIED;
}

const Event *events_apply_due(void)
{
    for (;;) {
        const Event *event = reader_peek();
        if (!event || event->clock > clock_now ||
            (event->clock == clock_now && event->kind == EVENT_FAULT))
            return event;
        UInt failure = event->clock < clock_now ? STOP_DAMAGED : apply(event);
        if (failure) {
            control_report.reason = failure;
            return event;
        }
        reader_advance(sizeof *event + event->size);
    }
}
