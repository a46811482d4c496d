#include "detectors/races/events.h"

#include "clock.h"
#include "detectors/kernel.h"
#include "detectors/races/accesses.h"
#include "detectors/races/sync.h"
#include "replay/reader.h"
#include "replay/threads.h"

enum { SYS_CLONE3 = 435, SYS_EPOLL_PWAIT2 = 441, KNOWN_DESCRIPTORS = 1024 };

enum Role {
    SENDS = 1,
    RECEIVES = 2,
    ON_DESCRIPTOR = 4, /* which is the first argument */
    HAS_BUFFER = 8     /* which is the second */
};

/* Which pipe or socket leads where is not known, so whatever is received may come from any earlier
   sender. Files and the standard streams carry nothing, or every log line would order the threads. */
static VectorClock sent;
static Bool is_file[KNOWN_DESCRIPTORS] = {True, True, True};

static UInt cloning_thread;

static UInt role_of(ULong number)
{
    switch (number) {
    case __NR_write: case __NR_pwrite64: case __NR_sendto:
        return SENDS | ON_DESCRIPTOR | HAS_BUFFER;
    case __NR_read: case __NR_pread64: case __NR_recvfrom:
        return RECEIVES | ON_DESCRIPTOR | HAS_BUFFER;
    case __NR_writev: case __NR_sendmsg: case __NR_sendmmsg: case __NR_close: case __NR_shutdown:
    case __NR_connect: case __NR_sendfile: case __NR_vmsplice:
        return SENDS | ON_DESCRIPTOR;
    case __NR_readv: case __NR_recvmsg: case __NR_recvmmsg: case __NR_accept: case __NR_accept4:
        return RECEIVES | ON_DESCRIPTOR;
    case __NR_kill: case __NR_tkill: case __NR_tgkill: case __NR_rt_sigqueueinfo:
    case __NR_rt_tgsigqueueinfo: case __NR_rt_sigaction: case __NR_timer_settime:
    case __NR_timerfd_settime: case __NR_setitimer: case __NR_alarm: case __NR_epoll_ctl:
    case __NR_mq_timedsend: case __NR_msgsnd:
        return SENDS;
    case __NR_poll: case __NR_ppoll: case __NR_select: case __NR_pselect6: case __NR_epoll_wait:
    case __NR_epoll_pwait: case SYS_EPOLL_PWAIT2: case __NR_rt_sigtimedwait:
    case __NR_mq_timedreceive: case __NR_msgrcv:
        return RECEIVES;
    case __NR_semop: case __NR_semtimedop: case __NR_flock:
        return SENDS | RECEIVES;
    default:
        return 0;
    }
}

static Bool communicates(const Syscall *call, UInt direction)
{
    UInt role = role_of(call->number), fd = call->arg[0];
    return role & direction && !(role & ON_DESCRIPTOR && fd < KNOWN_DESCRIPTORS && is_file[fd]);
}

/* The last instruction that has run. */
static ULong just_now(void) { return clock_now - (clock_now > 0); }

static Track *with_lane(UInt number, const Lane *parent)
{
    static UInt threads_seen;
    Track *thread = frames_of(number);
    if (thread->lane)
        return thread;
    order_start(thread, parent, just_now());
    if (++threads_seen == (detect_setup.midway ? 1 : 2)) {
        accesses_are_followed = True;
        blocks_discard_all();
    }
    return thread;
}

Bool races_init(void)
{
    with_lane(guest_thread, NULL)->lane->has_run = True;
    return history_init();
}

/* The library gives the stack and thread-locals of a detached thread to a later one. They lie just
   below the thread's descriptor. */
static void first_runs(const Track *thread)
{
    const GuestState *state = threads_find(thread->thread);
    const NSegment *stack = state ? VG_(am_find_nsegment)(state->guest_RSP) : NULL;
    thread->lane->has_run = True;
    if (stack && stack->start < state->guest_FS_CONST && state->guest_FS_CONST <= stack->end &&
        sync_had_stranger(thread->lane, state->guest_FS_CONST))
        history_forget(stack->start, state->guest_FS_CONST - stack->start);
}

static void receive(const Track *thread)
{
    if (communicates(&thread->syscall.call, RECEIVES))
        order_acquire(thread->lane, &sent);
}

static void buffer_touched(const Track *thread, Addr address, SizeT size, VisitKind kind)
{
    const Syscall *call = &thread->syscall.call;
    if (!(role_of(call->number) & HAS_BUFFER) || address - call->arg[1] >= call->arg[2])
        return;
    receive(thread);
    Point point = point_in_syscall(POINT_RACE, thread);
    point.pointer = address;
    point.width = size;
    accesses_by_callee(&point, kind);
}

static void follow_thread(const Event *event, const Track *thread)
{
    const void *payload = event_payload(event);
    const Syscall *call = payload;
    const MemoryWrite *write = payload;
    const GuestState *state = threads_find(thread->thread);
    switch (event->kind) {
    case EVENT_SWITCH:
        if (!thread->lane->has_run)
            first_runs(thread);
        break;
    case EVENT_THREAD_EXIT:
        sync_thread_ends(thread->lane, state->guest_FS_CONST, just_now());
        order_end(thread->lane, just_now());
        break;
    case EVENT_SYSCALL:
        if (call->number == __NR_clone || call->number == SYS_CLONE3)
            cloning_thread = thread->thread;
        if (communicates(call, SENDS))
            order_release(thread->lane, just_now(), &sent);
        break;
    case EVENT_RESULT:
        if ((Long)((const SyscallResult *)payload)->result >= 0)
            receive(thread);
        break;
    case EVENT_SIGNAL:
        order_acquire(thread->lane, &sent);
        break;
    case EVENT_READ:
        buffer_touched(thread, ((const Span *)payload)->address, ((const Span *)payload)->size,
                       VISIT_READ);
        break;
    case EVENT_MEMORY:
        if (write->cause == CAUSE_SYSCALL)
            buffer_touched(thread, write->address, event->size - sizeof *write, VISIT_WRITE);
        break;
    }
}

void races_follow(const Event *event)
{
    const Span *span = event_payload(event);
    const Move *move = event_payload(event);
    const Descriptor *descriptor = event_payload(event);
    switch (event->kind) {
    case EVENT_THREAD_START:
        with_lane(event->thread,
                  threads_find(cloning_thread) ? frames_of(cloning_thread)->lane : NULL);
        break;
    case EVENT_DESCRIPTOR:
        if (descriptor->number < KNOWN_DESCRIPTORS)
            is_file[descriptor->number] =
                VKI_S_ISREG(descriptor->mode) || VKI_S_ISDIR(descriptor->mode);
        break;
    case EVENT_MAP:
    case EVENT_UNMAP:
        history_forget(span->address, span->size);
        break;
    case EVENT_MOVE:
        history_forget(move->target, move->size);
        break;
    default:
        if (threads_find(event->thread))
            follow_thread(event, with_lane(event->thread, NULL));
    }
}
