#include "branch/branch.h"

#include "branch/alter.h"
#include "branch/confine.h"
#include "branch/redirect.h"
#include "buffer.h"
#include "clock.h"
#include "guest.h"
#include "replay/events.h"
#include "replay/memory.h"
#include "replay/reader.h"
#include "replay/requests.h"
#include "replay/threads.h"
#include "replay/unrecorded.h"

Bool branch_begun;

static BranchBegin options;
static BranchRun run;
static BranchStop stop; /* a reason in it is a request to stop */
static ULong last_check;
static ULong reported_instances;

/* The reply being prepared: room for `stop`, then the tool's own events. */
static Buffer reply;

static GuestState *running_state(void) { return threads_find(guest_thread); }

static void log_own_event(enum EventKind kind, const void *payload, SizeT size)
{
    if (!options.logged)
        return;
    buffer_append(&reply, &(Event){clock_now, kind, guest_thread, size}, sizeof(Event));
    buffer_append(&reply, payload, size);
}

static void report_stop(void)
{
    const GuestState *state = running_state();
    stop.clock = last_check = clock_now;
    stop.instances = reported_instances = redirect_instances();
    stop.hash = state ? guest_hash(state) : 0;
    for (UInt word = 0; state && word <= REG_EFLAGS; word++)
        stop.word[word] = guest_word(state, word);
    copy_bytes(reply.data, &stop, sizeof stop);
    control_reply(reply.data, reply.size);
    reply.size = sizeof stop;
    stop = (BranchStop){0};
}

static Bool apply(const Event *event)
{
    if (event->kind != EVENT_FAULT)
        return events_apply(event);
    clock_now++;
    return True;
}

static void answer_in_branch(const Header *header, const void *payload, Int fd)
{
    if (header->kind == BRANCH_RESUME) {
        run = *(const BranchRun *)payload;
        if (!alter_apply((const BranchRun *)payload + 1, header->size - sizeof run, apply) ||
            !running_state())
            stop.reason = BRANCH_REFUSED;
        control_resume();
    } else if (header->kind == BRANCH_TRANSLATED) {
        SizeT count;
        const Addr *starts = confine_take_translated(&count);
        control_reply(starts, count * sizeof *starts);
    } else if (!alter_answer(header, payload, apply)) {
        requests_answer(header, payload, fd);
    }
}

static void note_fault(UInt signal, Int code, Addr address)
{
    stop = (BranchStop){.reason = BRANCH_FAULT, .detail = signal, .code = code, .address = address};
}

static Bool can_run(Addr pc)
{
    /* VEX reads the whole block before any of it runs. */
    Span missing = unrecorded_within(pc, guest_accessible(pc, MOST_BLOCK_BYTES, VKI_PROT_EXEC));
    if (missing.size) {
        note_fault(VKI_SIGSEGV, VKI_SEGV_ACCERR, missing.address);
        return False;
    }
    if ((pc < TOOL_START || pc >= TOOL_END) && guest_accessible(pc, 1, VKI_PROT_EXEC))
        return True;
    Bool mapped = VG_(am_find_nsegment)(pc) != NULL; /* as the core judges it in a recording */
    note_fault(VKI_SIGSEGV, mapped ? VKI_SEGV_ACCERR : VKI_SEGV_MAPERR, pc);
    return False;
}

static Bool can_go_on(void)
{
    if (stop.reason)
        return False;
    if (clock_now >= min_of(run.until, run.pause) || reply.size > options.enough_bytes ||
        redirect_instances() - reported_instances > options.enough_instances)
        stop.reason = BRANCH_PAUSED;
    else if (!redirect_depart(running_state(), log_own_event))
        stop.reason = BRANCH_HALTED;
    return !stop.reason && can_run(running_state()->guest_RIP);
}

static void go_on(ThreadId tid)
{
    while (!can_go_on()) {
        report_stop();
        control_serve(answer_in_branch);
    }
    guest_store(tid, running_state());
    clock_set_limit(run.until);
}

static ULong take_slot(ThreadId tid, Int slot)
{
    ULong value = slot_get(tid, slot);
    if (value)
        slot_set(tid, slot, 0);
    return value;
}

void branch_enter(ThreadId tid)
{
    take_slot(tid, SLOT_IN_SYSCALL);
    take_slot(tid, SLOT_UNPREDICTABLE);
    control_serve(answer_in_branch);
    go_on(tid);
}

static void note_why_block_ended(ThreadId tid)
{
    ULong why = take_slot(tid, SLOT_IN_SYSCALL), written = take_slot(tid, SLOT_UNPREDICTABLE);
    if (written)
        stop = (BranchStop){.reason = BRANCH_UNPREDICTABLE, .detail = written};
    else if (why == CONFINED_SYSCALL)
        stop.reason = BRANCH_SYSCALL;
    else if (why == VKI_SIGTRAP)
        stop.reason = BRANCH_TRAP;
    else if (why == VKI_SIGILL)
        note_fault(why, VKI_ILL_ILLOPC, running_state()->guest_RIP);
    else if (why)
        note_fault(why, CODE_FROM_KERNEL, 0);
}

void branch_stopped(ThreadId tid)
{
    GuestState *state = running_state();
    guest_load(tid, state);
    note_why_block_ended(tid);
    if (stop.reason != BRANCH_FAULT)
        redirect_arrive(state, log_own_event);
    if (!stop.reason && options.logged && clock_now - last_check >= CHECK_INTERVAL) {
        log_own_event(EVENT_CHECK, &(Check){guest_hash(state)}, sizeof(Check));
        last_check = clock_now;
    }
    go_on(tid);
}

void branch_faulted(ThreadId tid, const vki_siginfo_t *info, Bool in_generated_code)
{
    Bool names_instruction = info->si_signo == VKI_SIGFPE || info->si_signo == VKI_SIGILL;
    vki_siginfo_t fault = *info;
    confine_correct_fault(&fault);
    Addr address = (Addr)fault._sifields._sigfault._addr;
    guest_load(tid, running_state());
    note_fault(fault.si_signo, fault.si_code, names_instruction ? VG_(get_IP)(tid) : address);
    if (in_generated_code) {
        /* We are in the core's signal handler. The thread will stop before it runs anything. */
        clock_set_limit(clock_now);
        return;
    }
    for (;;) { /* The core will deliver one of its own whatever we say. */
        report_stop();
        control_serve(answer_in_branch);
        stop.reason = BRANCH_REFUSED;
    }
}

static Bool answer_in_replay(const Header *header, const void *payload, Int fd)
{
    SizeT count;
    switch (header->kind) {
    case BRANCH_CONFINE:
        confine_begin();
        break;
    case BRANCH_TRANSLATE:
        confine_translate(payload, header->size / sizeof(Addr));
        confine_take_translated(&count);
        break;
    case BRANCH_BEGIN:
        confine_begin();
        options = *(const BranchBegin *)payload;
        reply.size = 0;
        buffer_grow(&reply, sizeof stop);
        last_check = clock_now;
        branch_begun = True;
        if (!unrecorded_start_faulting())
            stop.reason = BRANCH_REFUSED;
        control_resume();
        break;
    case BRANCH_USE_LOG:
        reader_open(fd);
        break;
    case BRANCH_USE_FILES:
        memory_init(fd);
        break;
    default:
        return False;
    }
    control_reply(NULL, 0);
    return True;
}

static void follow_mappings(const Event *event)
{
    if (!instrument_options.confined)
        return;
    const Mapping *mapping = event_payload(event);
    const Move *move = event_payload(event);
    if (event->kind == EVENT_MAP)
        confine_allow(mapping->address, mapping->size);
    else if (event->kind == EVENT_MOVE)
        confine_allow(move->target, move->size);
}

const Pass branch_pass = {.answer = answer_in_replay, .before_event = follow_mappings};
