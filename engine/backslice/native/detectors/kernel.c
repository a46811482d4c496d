#include "detectors/kernel.h"

#include "clock.h"
#include "detectors/hooks.h"
#include "detectors/judge.h"
#include "detectors/stacks.h"
#include "replay/events.h"
#include "replay/reader.h"
#include "replay/threads.h"

enum { SYSCALL_LENGTH = 2, REMEMBERED_UNMAPPINGS = 1 << 16 };

static const UChar syscall_registers[ARGUMENTS] = {5, 4, REG_RDX, 10, 8, 9};

/* The thread whose next change of registers starts a handler, or 0. */
static UInt signalled;

Point point_in_syscall(UInt kind, const Track *thread)
{
    const PendingSyscall *pending = &thread->syscall;
    return (Point){.kind = kind, .agent = BY_SYSCALL, .detail = pending->call.number,
                   .thread = thread, .pc = pending->pc, .clock = pending->clock,
                   .source_clock = pending->clock};
}

static Bool is_judged(const Track *thread)
{
    return frames_are_judged(thread) && !code_is(thread->syscall.pc, CODE_TRUSTED);
}

/* The calls whose every argument always matters. An `int` is in the low half of its register. */
static UInt argument_count(ULong number)
{
    switch (number) {
    case __NR_exit:
    case __NR_exit_group:
    case __NR_close:
        return 1;
    case __NR_kill:
    case __NR_dup2:
    case __NR_ftruncate:
        return 2;
    case __NR_read:
    case __NR_write:
    case __NR_lseek:
        return 3;
    case __NR_pread64:
    case __NR_pwrite64:
    case __NR_sendto:
    case __NR_recvfrom:
        return 4;
    default:
        return 0;
    }
}

static Bool ends_process(const Syscall *call) { return call->number == __NR_exit_group; }

static void syscall_starts(Track *thread, const Syscall *call)
{
    const GuestState *state = threads_find(thread->thread);
    if (!state || thread != track)
        return;
    thread->syscall = (PendingSyscall){*call, clock_now - 1, state->guest_RIP - SYSCALL_LENGTH,
                                       {0}, 0, 0};
    for (UInt i = 0; i < ARGUMENTS; i++) {
        thread->syscall.tags[i] = register_tag(syscall_registers[i]);
        if (i >= argument_count(call->number) || !(UInt)register_undefined(syscall_registers[i]) ||
            !is_judged(thread))
            continue;
        Point point = point_in_syscall(POINT_USE, thread);
        point.source_kind = SOURCE_REGISTER;
        point.source = syscall_registers[i];
        judge(&point);
    }
    register_define(REG_RAX, 0);
    register_define(REG_RCX, 0);
    if (call->number == __NR_rt_sigreturn)
        frames_define_registers(thread->thread);
    if (ends_process(call)) {
        Point point = point_in_syscall(POINT_EXIT, thread);
        judge(&point);
    }
}

/* Only a buffer that an argument points to has a known tag. */
static Bool judge_buffer(Track *thread, UInt kind, Addr address, SizeT size)
{
    PendingSyscall *pending = &thread->syscall;
    Point point = point_in_syscall(kind, thread);
    point.pointer = address;
    point.width = size;
    ULong tag = address == pending->written_until ? pending->written_tag : 0;
    for (UInt i = ARGUMENTS; i-- > 0;)
        if (pending->call.arg[i] == address) {
            tag = pending->tags[i];
            point.source_kind = SOURCE_REGISTER;
            point.source = syscall_registers[i];
        }
    Bool fits = judge_range(&point, tag);
    if (kind == POINT_DEREF_W && size >= MAX_EVENT_BYTES / 2) {
        pending->written_until = address + size;
        pending->written_tag = fits ? tag : 0;
    }
    return fits;
}

static void syscall_reads(Track *thread, const Span *span)
{
    SizeT size = guest_accessible(span->address, span->size, VKI_PROT_READ);
    if (!size || !is_judged(thread) || !judge_buffer(thread, POINT_DEREF_R, span->address, size))
        return;
    Point point = point_in_syscall(POINT_USE, thread);
    judge_contents(&point, span->address, size);
}

static void memory_written(const Event *event)
{
    const MemoryWrite *write = event_payload(event);
    SizeT size = event->size - sizeof *write;
    /* What a child of vfork wrote is judged in that child's own recording. */
    const Syscall *call = events_current_call();
    Bool by_child = call && (call->number == __NR_vfork || call->number == __NR_clone);
    if (write->cause == CAUSE_SYSCALL && size && !by_child && is_judged(frames_of(event->thread)))
        judge_buffer(frames_of(event->thread), POINT_DEREF_W, write->address, size);
    shadow_reset(write->address, size);
}

static Bool has_shadow(Addr address, SizeT size)
{
    if (address < SHADOW_SPAN && size < SHADOW_SPAN - address)
        return True;
    detect_status.problem = PROBLEM_HIGH_MAPPING;
    return False;
}

/* The latest calls that unmapped memory. An older one is forgotten. */
static struct {
    Addr start;
    SizeT size;
    Occasion call;
} unmappings[REMEMBERED_UNMAPPINGS];
static ULong unmapping_count;

static void note_unmapping(const Track *thread, Addr start, SizeT size)
{
    const PendingSyscall *pending = &thread->syscall;
    ULong index = unmapping_count++ % REMEMBERED_UNMAPPINGS;
    unmappings[index].start = start;
    unmappings[index].size = size;
    unmappings[index].call = (Occasion){pending->clock, thread->thread, 0,
                                        frames_stack(thread, pending->pc, ALLOCATION_DEPTH)};
}

const Occasion *kernel_unmapping_of(Addr address)
{
    for (ULong age = 1; age <= min_of(unmapping_count, REMEMBERED_UNMAPPINGS); age++) {
        ULong index = (unmapping_count - age) % REMEMBERED_UNMAPPINGS;
        if (address - unmappings[index].start < unmappings[index].size)
            return &unmappings[index].call;
    }
    return NULL;
}

static void mapping_changes(const Event *event, Addr address, SizeT size)
{
    if (!has_shadow(address, size))
        return;
    const Track *thread = event->thread ? frames_of(event->thread) : track;
    Bool by_malloc = thread && thread->hooked.top->within & WITHIN_MALLOC;
    heap_note_mapping(address, size, event->kind != EVENT_UNMAP && by_malloc);
    shadow_reset(address, size);
    if (event->kind == EVENT_UNMAP)
        hooks_forget(address, size);
    if (event->kind == EVENT_UNMAP && thread)
        note_unmapping(thread, address, size);
}

static void registers_change(const Event *event)
{
    const RegisterChange *change = event_payload(event);
    const GuestState *state = threads_find(event->thread);
    if (!state)
        return;
    if (signalled == event->thread && change->low_mask >> REG_RSP & 1) {
        UInt before = 0;
        for (UInt word = 0; word < REG_RSP; word++)
            before += change->low_mask >> word & 1;
        frames_handler_starts(signalled, state->guest_RSP, ((const ULong *)(change + 1))[before]);
        frames_define_registers(signalled);
        signalled = 0;
    }
    for (UInt word = 0; word < REG_RIP && frames_of(event->thread) == track; word++)
        if (change->low_mask >> word & 1)
            register_define(word, 0);
}

void kernel_follow(const Event *event)
{
    const Span *span = event_payload(event);
    const Move *move = event_payload(event);
    switch (event->kind) {
    case EVENT_SWITCH:
        frames_switch_to(event->thread);
        break;
    case EVENT_THREAD_EXIT:
        frames_thread_exits(event->thread);
        break;
    case EVENT_SIGNAL:
        signalled = event->thread;
        break;
    case EVENT_REGISTERS:
        registers_change(event);
        break;
    case EVENT_SYSCALL:
        syscall_starts(frames_of(event->thread), event_payload(event));
        break;
    case EVENT_READ:
        syscall_reads(frames_of(event->thread), span);
        break;
    case EVENT_MEMORY:
        memory_written(event);
        break;
    case EVENT_MAP:
    case EVENT_UNMAP:
        mapping_changes(event, span->address, span->size);
        break;
    case EVENT_MOVE:
        mapping_changes(event, move->target, move->size);
        if (!detect_status.problem)
            shadow_copy(move->target, move->source, move->size);
        break;
    }
}
