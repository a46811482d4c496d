/* Recording: runs the real program, and logs all that its own instructions did not do. */
#include "branch/live.h"
#include "cache/processor.h"
#include "clock.h"
#include "control.h"
#include "guest.h"
#include "instrument.h"
#include "mode.h"
#include "overrides/defaults.h"
#include "overrides/growth.h"
#include "overrides/overrides.h"
#include "overrides/procfs.h"
#include "overrides/vforks.h"
#include "record/descriptors.h"
#include "record/environment.h"
#include "record/family.h"
#include "record/file_facts.h"
#include "record/files.h"
#include "record/forks.h"
#include "record/limits.h"
#include "record/log.h"
#include "record/mailbox.h"
#include "record/mappings.h"
#include "record/signals.h"
#include "record/syscalls.h"
#include "record/threads.h"
#include "seccomp/filters.h"
#include "shared/calls.h"
#include "stops/step.h"
#include "unpredictable.h"
#include "vdso/vdso.h"

static Bool live;
static const HChar *process_name;
static Bool started;
static Bool exited;
static Exit exit_status;

static void log_initial_state(ThreadId tid)
{
    recorded_thread_start(tid, VG_(gettid)());
    guest_thread = recorded_thread(tid)->number;
    log_event(EVENT_SWITCH, guest_thread, NULL, 0);
    brk_init();
    defaults_init();
    procfs_introduce(process_name);
    mailbox_open(True);
    vdso_map();
    mappings_log_initial();
    filters_log_inherited(tid);
    file_facts_start(guest_thread);
    stack_fill_limit();
    descriptors_log_inherited();
    environment_log_auxv();
    enum { REAL_TIME = 0 };
    struct vki_itimerval inherited;
    if (host_syscall(__NR_getitimer, REAL_TIME, (UWord)&inherited, 0, 0) == 0 &&
        (inherited.it_value.tv_sec || inherited.it_value.tv_usec))
        log_timer();
    if (!processor_is_capable())
        limit_met(LIMIT_NO_AVX, 0);
    recorded_thread(tid)->disturbed = started = True;
}

static void switch_to(ThreadId tid)
{
    RecordedThread *thread = recorded_thread(tid);
    signals_log_frame();
    if (thread->disturbed)
        recorded_thread_log_registers(tid, 0);
    if (thread->number != guest_thread)
        log_event(EVENT_SWITCH, thread->number, NULL, 0);
    guest_thread = thread->number;
}

static void starting(ThreadId tid)
{
    shared_starting(tid);
    if (!log_is_open())
        return;
    if (!started)
        log_initial_state(tid);
    const RecordedThread *thread = recorded_thread(tid);
    if (thread->disturbed || thread->number != guest_thread ||
        clock_now - log_last_check() >= CHECK_INTERVAL) {
        switch_to(tid);
        log_commit();
    }
    mailbox_enter(tid);
    log_defer_check(0, NULL);
    if (!live)
        return;
    if (log_hold_requested())
        control_request_stop(STOP_HELD);
    clock_set_limit(control_report.reason ? clock_now : max_of(control_run.until, clock_now));
}

static void obey_python(const GuestState *state, Bool before_syscall)
{
    step_thread_stopped(state->guest_RSP);
    /* After a `syscall` instruction the moment is not complete. `starting` will stop us. */
    if (!before_syscall && control_should_stop(state)) {
        log_commit();
        control_stop(state, live_answer);
        clock_set_limit(max_of(control_run.until, clock_now));
    }
    blocks_prepare(state->guest_RIP);
}

static Bool stopped(ThreadId tid)
{
    mailbox_leave();
    ULong unpredictable = unpredictable_take(tid);
    if (!log_is_open())
        return False;
    RecordedThread *thread = recorded_thread(tid);
    guest_load(tid, &thread->replayed);
    if (unpredictable)
        recorded_thread_log_registers(tid, unpredictable);
    log_defer_check(thread->number, &thread->replayed);
    Addr pc = thread->replayed.guest_RIP;
    if (live) {
        live_redirect(tid, slot_get(tid, SLOT_IN_SYSCALL));
        obey_python(&thread->replayed, slot_get(tid, SLOT_IN_SYSCALL));
        slot_set(tid, SLOT_IN_SYSCALL, 0);
    }
    return pc != thread->replayed.guest_RIP;
}

static void signalled(ThreadId tid, const vki_siginfo_t *info, Bool in_generated_code)
{
    if (!log_is_open())
        return;
    if (in_generated_code) {
        mailbox_leave();
        RecordedThread *thread = recorded_thread(tid);
        guest_load(tid, &thread->replayed);
        signals_log_unfinished(tid);
        log_defer_check(thread->number, &thread->replayed);
        step_thread_stopped(thread->replayed.guest_RSP);
    }
    signals_report(tid, info);
}

static void before_syscall(ThreadId tid, UInt number, const UWord *args)
{
    if (number == __NR_exit_group || (number == __NR_exit && VG_(count_living_threads)() == 1)) {
        exited = True;
        exit_status.status = args[0] & 0xff;
    }
    syscalls_before(tid, number, args);
}

static void finished(void)
{
    vforks_return_memory();
    if (!log_is_open() || !started)
        return;
    file_facts_end(guest_thread);
    if (exited)
        log_note(NOTE_EXIT, 0, &exit_status, sizeof exit_status);
    ThreadId killed = signals_log_end(exited);
    if (killed != VG_INVALID_THREADID)
        switch_to(killed);
    log_commit();
}

/* The debugger stays with the parent. */
static void forked(ThreadId tid)
{
    forks_follow(tid);
    if (!live)
        return;
    live = False;
    clock_set_limit(NEVER);
    control_run = (Run){0};
    control_report.reason = 0;
    instrument_options.stoppable = False;
    blocks_discard_all();
}

/* A script that has no name is read by its interpreter through this descriptor. */
static void close_program(Int fd)
{
    struct vki_stat given, loaded;
    if (host_syscall(__NR_fstat, fd, (UWord)&given, 0, 0) == 0 &&
        host_syscall(__NR_fstat, VG_(cl_exec_fd), (UWord)&loaded, 0, 0) == 0 &&
        (given.st_nlink || given.st_ino == loaded.st_ino))
        VG_(close)(fd);
}

const Mode *record_init(const Descriptors *descriptors, const RecordOptions *options)
{
    static const Mode mode = {starting, stopped, signalled, before_syscall, syscalls_after, finished};
    live = options->live;
    instrument_options = (InstrumentOptions){live, .may_fault = True, .real_syscalls = True};

    /* No process outlives its owner, and the recording takes the place of a core file. */
    if (!options->argv0)
        host_syscall(__NR_prctl, VKI_PR_SET_PDEATHSIG, VKI_SIGKILL, 0, 0);
    struct vki_rlimit core;
    VG_(getrlimit)(VKI_RLIMIT_CORE, &core);
    core.rlim_cur = 0;
    VG_(setrlimit)(VKI_RLIMIT_CORE, &core);

    control_open(descriptors->control);
    log_open(descriptors->log);
    files_init(descriptors->files);
    family_join(descriptors->family, options->segment);
    environment_restore();
    if (options->argv0)
        environment_name_program(options->argv0);
    close_program(descriptors->program);
    process_name = options->name;
    overrides_init();
    recorded_threads_init();
    mappings_init();
    signals_init();
    syscalls_init();
    VG_(atfork)(forks_prepare, NULL, forked);
    return &mode;
}
