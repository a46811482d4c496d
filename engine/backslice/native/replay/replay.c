/* Replay: runs the program's instructions from one event to the next, and no system call. */
#include "branch/branch.h"
#include "clock.h"
#include "control.h"
#include "guest.h"
#include "instrument.h"
#include "mode.h"
#include "replay/events.h"
#include "replay/memory.h"
#include "replay/passes.h"
#include "replay/reader.h"
#include "replay/requests.h"
#include "replay/threads.h"
#include "replay/visited.h"
#include "space/areas.h"
#include "stops/probes.h"
#include "stops/step.h"

static enum { STUB_STARTING, STUB_DONE, REPLAYING } phase;

static GuestState *running_state(void)
{
    static GuestState nobody;
    GuestState *state = threads_find(guest_thread);
    return state ? state : &nobody;
}

static void take_fault(const Event *event)
{
    GuestState *state = running_state();
    if (((const Fault *)event_payload(event))->pc != state->guest_RIP) {
        control_request_stop(STOP_DIVERGED);
        return;
    }
    visited_add(state->guest_RIP, state->guest_RIP + 1);
    step_visit_instruction(state);
    probes_visit_instruction(state);
    if (control_report.reason)
        return;
    passes_before_event(event);
    clock_now++;
    probes_thread_interrupted(state);
    reader_advance(sizeof *event + event->size);
}

/* Returns when there are instructions to run. */
static void advance(void)
{
    for (;;) {
        const Event *event = reader_peek();
        if (event && event->clock == clock_now && event->kind != EVENT_FAULT)
            probes_thread_interrupted(running_state());
        event = events_apply_due();
        if (control_should_stop(running_state())) {
            control_stop(running_state(), requests_answer);
            if (branch_begun)
                return;
        } else if (event && event->clock == clock_now) {
            take_fault(event);
        } else if (!threads_find(guest_thread)) {
            control_request_stop(STOP_DAMAGED);
        } else {
            clock_set_limit(min_of(control_run.until, event ? event->clock : NEVER));
            return;
        }
    }
}

static void replace_stub(void)
{
    memory_unmap_all();
    instrument_options.real_syscalls = False;
    blocks_discard_all();
    clock_now = clock_limit = 0;
    phase = REPLAYING;
}

static Bool stopped(ThreadId tid)
{
    if (phase == STUB_STARTING)
        return False;
    if (phase == STUB_DONE)
        replace_stub();
    step_thread_stopped(VG_(get_SP)(tid));
    Addr pc = VG_(get_IP)(tid);
    if (branch_begun) {
        branch_stopped(tid);
    } else if (clock_now == clock_limit || control_report.reason) {
        guest_load(tid, running_state());
        advance();
        if (branch_begun)
            branch_enter(tid);
        guest_store(tid, running_state());
    }
    blocks_prepare(VG_(get_IP)(tid));
    return pc != VG_(get_IP)(tid);
}

/* Every fault of the recorded run is an event, which we stop before. */
static void signalled(ThreadId tid, const vki_siginfo_t *info, Bool in_generated_code)
{
    if (info->si_code <= 0 || phase != REPLAYING)
        return;
    if (branch_begun) {
        branch_faulted(tid, info, in_generated_code);
        return;
    }
    guest_load(tid, running_state());
    Addr address = (Addr)info->_sifields._sigfault._addr;
    Bool is_tools = (address >= TOOL_START && address < TOOL_END) ||
                    (address >= TOOL_SPACE && address < TOOL_SPACE_END);
    control_report.wild_address = info->si_signo == VKI_SIGSEGV && is_tools ? address : 0;
    if (control_report.wild_address) /* The run did the same up to here, but then did not fault. */
        control_report.checked = clock_now;
    for (;;) {
        control_report.reason = STOP_DIVERGED;
        control_stop(running_state(), requests_answer);
    }
}

static void starting(ThreadId tid UNUSED) {}
static void finished(void) {}

static void before_syscall(ThreadId tid UNUSED, UInt number UNUSED, const UWord *args UNUSED)
{
    tl_assert2(phase == STUB_STARTING, "a replay must make no system call");
}

static void after_syscall(ThreadId tid UNUSED, UInt number UNUSED, const UWord *args UNUSED,
                          SysRes result UNUSED)
{
    phase = STUB_DONE;
}

const Mode *replay_init(const Descriptors *descriptors)
{
    static const Mode mode = {starting, stopped, signalled, before_syscall, after_syscall, finished};
    instrument_options = (InstrumentOptions){.stoppable = True, .real_syscalls = True};
    control_open(descriptors->control);
    reader_open(descriptors->log);
    memory_init(descriptors->files);
    return &mode;
}
