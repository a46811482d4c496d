#include "record/forks.h"

#include "clock.h"
#include "control.h"
#include "guest.h"
#include "record/family.h"
#include "record/log.h"
#include "record/mailbox.h"
#include "record/mappings.h"
#include "record/threads.h"
#include "shared/shared.h"
#include "space/areas.h"

enum { CLOSE_ON_EXEC = 02000000 };

/* The start of the core's OutputSink. */
extern struct {
    Int fd;
} VG_(log_output_sink);

static Arrival arrival;
static XArray *left_behind; /* of ThreadId. The core has forgotten them when the child asks. */

void forks_prepare(ThreadId tid)
{
    if (!log_is_open())
        return;
    log_commit();
    arrival = (Arrival){.kind = ARRIVAL_FORK, .clock = clock_now};
    log_sizes(arrival.sizes);

    if (left_behind)
        VG_(deleteXA)(left_behind);
    left_behind = VG_(newXA)(VG_(malloc), "threads", VG_(free), sizeof(ThreadId));
    for (ThreadId other = 1; other < VG_N_THREADS; other++)
        if (other != tid && VG_(is_valid_tid)(other) &&
            recorded_thread(other)->syscall.number != __NR_exit)
            VG_(addToXA)(left_behind, &other);
}

static void log_lost_threads(void)
{
    for (Word i = 0; i < VG_(sizeXA)(left_behind); i++) {
        RecordedThread *lost = recorded_thread(*(ThreadId *)VG_(indexXA)(left_behind, i));
        log_event(EVENT_THREAD_EXIT, lost->number, NULL, 0);
        log_note(EVENT_THREAD_EXIT, lost->number, NULL, 0);
        lost->syscall.number = __NR_exit;
    }
}

static void log_new_identity(RecordedThread *thread)
{
    log_note(NOTE_FORKED, thread->number, &(ThreadStart){arrival.pid}, sizeof(ThreadStart));
    UWord flags = thread->syscall.number == __NR_clone ? thread->syscall.arg[0] : 0;
    Addr word = thread->syscall.arg[3];
    /* The core reports this write in the parent only. */
    if (flags & VKI_CLONE_CHILD_SETTID)
        log_bytes(thread->number, CAUSE_SYSCALL, word, (const void *)word,
                  guest_accessible(word, sizeof(Int), VKI_PROT_READ | VKI_PROT_WRITE));
    thread->clear_on_exit = flags & VKI_CLONE_CHILD_CLEARTID ? word : 0;
}

/* The kernel has left out what was marked with MADV_DONTFORK. */
static void lose_uninherited_memory(void)
{
    for (Area area = *area_at(0); area.segment.end < KERNEL_SPACE; area = *area_at(area_end(&area)))
        if (area.not_inherited)
            ML_(notify_core_and_tool_of_munmap)(area.segment.start, area_end(&area) - area.segment.start);
}

static void ask_for_log(ThreadId tid)
{
    log_close();
    control_close();
    Admission admission;
    if (!family_arrive(&arrival, NULL, &admission)) {
        family_leave();
        shared_unmapped(0, ~0UL);
        return;
    }
    VG_(free)(admission.words);
    control_open(admission.control);
    log_open(admission.log);
    host_syscall(__NR_dup3, admission.messages, VG_(log_output_sink).fd, CLOSE_ON_EXEC, 0);
    VG_(close)(admission.messages);

    log_new_identity(recorded_thread(tid));
    log_lost_threads();
    mappings_forked();
}

void forks_follow(ThreadId tid)
{
    if (log_is_open())
        ask_for_log(tid);
    mailbox_open(log_is_open());
    lose_uninherited_memory();
}
