#include "record/signals.h"

#include "cache/classify.h"
#include "clock.h"
#include "guest.h"
#include "record/limits.h"
#include "record/log.h"
#include "record/threads.h"
#include "space/areas.h"
#include "stops/step.h"
#include "stops/watch.h"

static SignalInfo latest;
static ThreadId latest_thread = VG_INVALID_THREADID;
static Span unlogged_frame;
static UInt frame_thread;
static ULong frames_made;

/* The latest call that was interrupted while it had its own mask, until a handler has got that. */
static struct {
    ThreadId tid;
    ULong clock;
    vki_sigset_t mask;
} wait;

static Bool is_fault(const SignalInfo *signal)
{
    return (Long)signal->code > 0 && (signal->number == VKI_SIGSEGV || signal->number == VKI_SIGBUS ||
                                      signal->number == VKI_SIGFPE || signal->number == VKI_SIGILL);
}

static SizeT code_size_at(Addr pc) { return guest_accessible(pc, LONGEST_INSTRUCTION, VKI_PROT_READ); }

/* The core raises SIGILL both for a deliberate trap and for what it cannot decode. */
static void note_if_unsupported(UInt thread, Addr pc)
{
    Instruction instruction;
    SizeT size = code_size_at(pc);
    if (size >= 2 && !(decode((const UChar *)pc, size, &instruction) && is_always_illegal(&instruction)))
        log_write(STREAM_NOTES, NOTE_UNSUPPORTED, thread, &(Fault){pc}, sizeof(Fault),
                  (const void *)pc, size);
}

static RegisterWords vector_words(UInt number) { return (RegisterWords)15 << (REG_YMM + 4 * number); }

void signals_log_unfinished(ThreadId tid)
{
    Instruction i;
    Addr pc = VG_(get_IP)(tid);
    if (!decode((const UChar *)pc, code_size_at(pc), &i) || !is_gather(&i))
        return;
    UInt target = modrm_reg(&i) | (i.rex & REX_R ? 8 : 0), mask = i.vvvv;
    recorded_thread_log_registers(tid, vector_words(target) | vector_words(mask));
}

void signals_report(ThreadId tid, const vki_siginfo_t *info)
{
    signals_log_frame();
    latest = (SignalInfo){info->si_signo, (Long)info->si_code, 0};
    latest_thread = tid;
    recorded_thread(tid)->disturbed = True;
    if (!is_fault(&latest))
        return;
    /* For these two the kernel names the instruction, which is one of the translation's. */
    Bool names_instruction = latest.number == VKI_SIGFPE || latest.number == VKI_SIGILL;
    latest.address = names_instruction ? VG_(get_IP)(tid) : (Addr)info->_sifields._sigfault._addr;
    if (latest.number == VKI_SIGILL)
        note_if_unsupported(recorded_thread(tid)->number, latest.address);
    const Area *hole = area_at(latest.address);
    if (latest.number == VKI_SIGSEGV && hole->segment.kind == SkFree && area_at(area_end(hole))->grows_down)
        limit_met(LIMIT_GROWS_DOWN, latest.address);
}

static void frame_made(Addr address, SizeT size, ThreadId tid)
{
    if (!log_is_open())
        return;
    RecordedThread *thread = recorded_thread(tid);
    if (is_fault(&latest)) {
        log_event(EVENT_FAULT, thread->number, &(Fault){VG_(get_IP)(tid)}, sizeof(Fault));
        clock_now++;
    }
    /* The interrupted call's result, or the registers as the fault left them. */
    recorded_thread_log_registers(tid, is_fault(&latest) ? (1ULL << REG_X87) - 1 : 0);
    thread->disturbed = True;
    log_event(EVENT_SIGNAL, thread->number, &latest, sizeof latest);
    log_note(EVENT_SIGNAL, thread->number, &latest, sizeof latest);
    step_signal_delivered(thread->number, VG_(get_SP)(tid));
    unlogged_frame = (Span){address + VG_STACK_REDZONE_SZB, size}; /* the core starts below it */
    frame_thread = thread->number;
    frames_made++;
    watch_syscall_access(frame_thread, unlogged_frame.address, size, ACCESS_WRITE);
}

static Bool is_readable(Addr address, SizeT size)
{
    return guest_accessible(address, size, VKI_PROT_READ) == size;
}

void signals_call_interrupted(ThreadId tid)
{
    enum { SYS_EPOLL_PWAIT2 = 441 };
    const Syscall *call = &recorded_thread(tid)->syscall;
    Addr mask = 0;
    if (call->number == __NR_ppoll)
        mask = call->arg[3];
    else if (call->number == __NR_epoll_pwait || call->number == SYS_EPOLL_PWAIT2)
        mask = call->arg[4];
    else if (call->number == __NR_pselect6 && is_readable(call->arg[5], sizeof mask))
        mask = *(const Addr *)call->arg[5];
    signals_log_frame();
    if (is_readable(mask, sizeof wait.mask))
        wait = (__typeof__(wait)){tid, clock_now, *(const vki_sigset_t *)mask};
}

/* The core forgets the mask of an interrupted wait, and with SA_NODEFER the handler's own. */
static void give_handler_its_mask(void)
{
    vki_sigaction_fromK_t action;
    VG_(do_sys_sigaction)(latest.number, NULL, &action);
    Bool has_waited = wait.tid == latest_thread && wait.clock == clock_now;
    if (has_waited) {
        wait.mask.sig[0] |= action.sa_flags & VKI_SA_NODEFER ? 0 : 1ULL << (latest.number - 1);
        VG_(do_sys_sigprocmask)(latest_thread, VKI_SIG_SETMASK, &wait.mask, NULL);
        wait.tid = VG_INVALID_THREADID;
    }
    if (has_waited || action.sa_flags & VKI_SA_NODEFER)
        VG_(do_sys_sigprocmask)(latest_thread, VKI_SIG_BLOCK, &action.sa_mask, NULL);
}

void signals_log_frame(void)
{
    if (!unlogged_frame.size)
        return;
    Addr start = unlogged_frame.address;
    SizeT size = guest_accessible(start, unlogged_frame.size, VKI_PROT_WRITE);
    log_bytes(frame_thread, CAUSE_SIGNAL, start, (const void *)start, size);
    unlogged_frame.size = 0;
    if (VG_(is_valid_tid)(latest_thread))
        give_handler_its_mask();
}

/* The core delivers one signal at a time. Linux puts a frame on the stack for each that is pending,
   so the last one's handler runs first. */
void __wrap_vgPlain_poll_signals(ThreadId tid)
{
    for (ULong before = ~frames_made; before != frames_made;) {
        before = frames_made;
        signals_log_frame();
        __real_vgPlain_poll_signals(tid);
    }
}

ThreadId signals_log_end(Bool exited)
{
    ThreadId tid = exited ? VG_INVALID_THREADID : latest_thread;
    if (tid == VG_INVALID_THREADID)
        log_note(NOTE_END, 0, &(SignalInfo){0, 0, 0}, sizeof(SignalInfo));
    else
        log_note(NOTE_END, recorded_thread(tid)->number, &latest, sizeof latest);
    return tid;
}

void signals_init(void) { VG_(track_new_mem_stack_signal)(frame_made); }
