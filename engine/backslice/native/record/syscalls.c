#include "record/syscalls.h"

#include "guest.h"
#include "record/descriptors.h"
#include "record/file_facts.h"
#include "record/inputs.h"
#include "record/limits.h"
#include "record/log.h"
#include "record/mailbox.h"
#include "record/mappings.h"
#include "record/signals.h"
#include "record/suspects.h"
#include "record/threads.h"
#include "shared/calls.h"
#include "stops/watch.h"

enum { LONGEST_STRING = 1 << 20 };

static SizeT string_length(Addr address, SizeT most)
{
    most = guest_accessible(address, most, VKI_PROT_READ);
    SizeT length = 0;
    while (length < most && ((const HChar *)address)[length])
        length++;
    return length;
}

static void log_written(ThreadId tid, Addr address, SizeT size)
{
    UInt thread = recorded_thread(tid)->number;
    size = guest_accessible(address, size, VKI_PROT_READ | VKI_PROT_WRITE);
    log_bytes(thread, CAUSE_SYSCALL, address, (const void *)address, size);
    suspects_clear(tid, address, size);
    watch_syscall_access(thread, address, size, ACCESS_WRITE);
}

/* The core reports a write for every futex call, which would look like the word's origin. */
static Bool only_waits_or_wakes(const Syscall *call)
{
    UWord operation = call->arg[1] & ~(VKI_FUTEX_PRIVATE_FLAG | VKI_FUTEX_CLOCK_REALTIME) & 0xffff;
    return call->number == __NR_futex &&
           (operation == VKI_FUTEX_WAIT || operation == VKI_FUTEX_WAKE ||
            operation == VKI_FUTEX_WAIT_BITSET || operation == VKI_FUTEX_WAKE_BITSET);
}

static void was_written(CorePart part, ThreadId tid, Addr address, SizeT size)
{
    if (part == Vg_CoreSysCall && log_is_open() &&
        !only_waits_or_wakes(&recorded_thread(tid)->syscall))
        log_written(tid, address, size);
}

void syscalls_may_write(ThreadId tid, Addr address, SizeT size)
{
    shared_will_use(tid, address, size);
    if (log_is_open())
        suspects_add(tid, address, size);
    RecordedThread *thread = recorded_thread(tid);
    if (thread->output_count == MAX_OUTPUTS) { /* The last grows to cover all the rest. */
        Span last = thread->outputs[--thread->output_count];
        size = max_of(address + size, last.address + last.size) - min_of(address, last.address);
        address = min_of(address, last.address);
    }
    thread->outputs[thread->output_count++] = (Span){address, size};
}

XArray *syscalls_outputs_of_others(ThreadId tid)
{
    XArray *spans = VG_(newXA)(VG_(malloc), "outputs", VG_(free), sizeof(Span));
    for (ThreadId other = 1; other < VG_N_THREADS; other++)
        if (other != tid && VG_(is_valid_tid)(other))
            for (UInt i = 0; i < recorded_thread(other)->output_count; i++)
                VG_(addToXA)(spans, &recorded_thread(other)->outputs[i]);
    return spans;
}

static void will_write(CorePart part, ThreadId tid, const HChar *what UNUSED, Addr address, SizeT size)
{
    if (part == Vg_CoreSysCall)
        syscalls_may_write(tid, address, size);
    else
        shared_will_use(tid, address, size);
}

static void will_read(CorePart part, ThreadId tid, const HChar *what UNUSED, Addr address, SizeT size)
{
    if (part != Vg_CoreSysCall || !log_is_open() || !address || !size)
        return;
    /* After a call such as `accept` the core reads the length again, which the kernel has changed. */
    if (size == sizeof(UInt) && address == recorded_thread(tid)->latest_length)
        return;
    if (size == sizeof(UInt))
        recorded_thread(tid)->latest_length = address;
    Span span = {address, min_of(size, ~address)};
    shared_will_use(tid, address, size);
    mailbox_enter(tid);
    inputs_log(tid, address, span.size);
    mailbox_leave();
    suspects_add(tid, address, size);
    watch_syscall_access(recorded_thread(tid)->number, address, span.size, ACCESS_READ);
}

static void will_read_string(CorePart part, ThreadId tid, const HChar *what, Addr address)
{
    will_read(part, tid, what, address, string_length(address, LONGEST_STRING) + 1);
}

void syscalls_reads(ThreadId tid, Addr address, SizeT size)
{
    will_read(Vg_CoreSysCall, tid, NULL, address, size);
}

void syscalls_reads_string(ThreadId tid, Addr address)
{
    will_read_string(Vg_CoreSysCall, tid, NULL, address);
}

void syscalls_wrote(ThreadId tid, Addr address, SizeT size)
{
    if (log_is_open())
        log_written(tid, address, size);
}

Bool syscalls_is_string(Addr address)
{
    return guest_accessible(address + string_length(address, LONGEST_STRING), 1, VKI_PROT_READ);
}

static Bool is_exec(UInt number) { return number == __NR_execve || number == __NR_execveat; }

void syscalls_before(ThreadId tid, UInt number, const UWord *args)
{
    if (!log_is_open())
        return;
    RecordedThread *thread = recorded_thread(tid);
    thread->syscall = (Syscall){number, {args[0], args[1], args[2], args[3], args[4], args[5]}};
    thread->disturbed = True;
    thread->latest_length = 0;
    log_event(EVENT_SYSCALL, thread->number, &thread->syscall, sizeof thread->syscall);
    mailbox_collect(tid);
    if (VG_(get_IP)(tid) >= TOOL_START && VG_(get_IP)(tid) < TOOL_END && number != __NR_rt_sigreturn)
        limit_met(LIMIT_VSYSCALL, 0); /* It runs the core's stand-in for that page. */
    if (is_exec(number)) {
        Addr path = args[number == __NR_execveat];
        log_note(NOTE_EXEC, thread->number, (const void *)path, string_length(path, VKI_PATH_MAX));
    }
    file_facts_before(thread->number, &thread->syscall);
    log_commit();
    shared_before_syscall(tid, &thread->syscall);
    inputs_begin(tid);
    suspects_begin(tid, &thread->syscall);
}

static void follow_success(ThreadId tid, const Syscall *call, ULong result)
{
    RecordedThread *thread = recorded_thread(tid);
    if (call->number == __NR_clone)
        recorded_thread_cloned(tid, result);
    else if (call->number == __NR_set_tid_address)
        thread->clear_on_exit = call->arg[0];
    else if (call->number == __NR_alarm || call->number == __NR_setitimer || call->number == __NR_timer_settime)
        log_timer();
    else if (call->number == __NR_prctl && call->arg[0] == VKI_PR_SET_NAME)
        log_write(STREAM_NOTES, NOTE_THREAD_NAME, thread->number, &(ThreadStart){VG_(gettid)()},
                  sizeof(ThreadStart), (const void *)call->arg[1], string_length(call->arg[1], 15));
    else
        descriptors_follow(thread->number, call, result);
    file_facts_after_success(thread->number, call);
}

void syscalls_after(ThreadId tid, UInt number, const UWord *args UNUSED, SysRes result)
{
    RecordedThread *thread = recorded_thread(tid);
    thread->output_count = 0;
    if (!log_is_open())
        return;
    mailbox_enter(tid);
    suspects_end(tid, log_written);
    inputs_end(tid, result);
    mailbox_leave();
    SyscallResult logged = {number, sr_isError(result) ? -sr_Err(result) : sr_Res(result)};
    log_event(EVENT_RESULT, thread->number, &logged, sizeof logged);
    if (!sr_isError(result) && !thread->is_forbidden)
        follow_success(tid, &thread->syscall, sr_Res(result));
    else if (is_exec(number))
        log_note(NOTE_EXEC_FAILED, thread->number, NULL, 0);
    if (sr_isError(result) && sr_Err(result) == VKI_EINTR)
        signals_call_interrupted(tid);
    shared_after_syscall(&thread->syscall);
}

void syscalls_init(void)
{
    VG_(track_pre_mem_read)(will_read);
    VG_(track_pre_mem_read_asciiz)(will_read_string);
    VG_(track_pre_mem_write)(will_write);
    VG_(track_post_mem_write)(was_written);
}
