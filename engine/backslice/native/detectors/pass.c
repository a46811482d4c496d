#include "detectors/pass.h"

#include "clock.h"
#include "detectors/groups.h"
#include "detectors/hooks.h"
#include "detectors/judge.h"
#include "detectors/kernel.h"
#include "detectors/races/events.h"
#include "detectors/stacks.h"
#include "detectors/variables.h"
#include "replay/threads.h"

/* Shadowing makes a block several times longer, and VEX has fixed room for one. */
enum { LONGEST_BLOCK = 40 };

Bool detect_is_on;

static void check_mappings(void)
{
    Int count;
    const Addr *starts = guest_segments(&count);
    if (count && VG_(am_find_nsegment)(starts[count - 1])->end >= SHADOW_SPAN)
        detect_status.problem = PROBLEM_HIGH_MAPPING;
}

static void start(const DetectSetup *setup)
{
    detect_setup = *setup;
    check_mappings();
    if (!detect_status.problem &&
        (!shadow_init() || !heap_init() || (tracking(TRACK_RACES) && !races_init())))
        detect_status.problem = PROBLEM_NO_ROOM;
    if (detect_status.problem)
        return;
    judge_init(setup);
    frames_switch_to(guest_thread);
    frames_define_registers(guest_thread);
    vex_control.guest_max_insns = LONGEST_BLOCK;
    detect_is_on = True;
    blocks_discard_all();
}

static void judge_fault(const FaultingAccess *access)
{
    ULong tag = 0, undefined = 0;
    Point point = {.kind = access->point, .thread = track, .clock = clock_now,
                   .pc = threads_find(guest_thread)->guest_RIP, .pointer = access->address,
                   .width = access->width, .source_kind = SOURCE_BASE_REGISTER,
                   .source_clock = clock_now, .fault = access->cause};
    if (point.fault == FAULT_NOT_MAPPED && (point.unmapped = kernel_unmapping_of(point.pointer)))
        point.fault = FAULT_UNMAPPED;
    const ULong registers[] = {access->index, access->base};
    for (Int i = 0; i < 2; i++) {
        if (!registers[i])
            continue;
        tag += register_tag(registers[i] - 1);
        if (register_undefined(registers[i] - 1))
            undefined = registers[i];
    }
    /* Even code that we trust can die of what the program gave it. */
    Bool is_trusted = !frames_are_judged(track) || code_is(point.pc, CODE_TRUSTED);
    if (is_trusted && !point.fault)
        return;
    if (access->is_jump) {
        point.agent = BY_JUMP;
        point.detail = access->is_return;
        point.source_kind = access->base ? SOURCE_REGISTER : SOURCE_MEMORY_OPERAND;
        point.source = access->base - 1;
    } else if (undefined && !is_trusted) {
        Point use = point;
        use.kind = POINT_USE;
        use.agent = BY_ADDRESS;
        use.source_kind = SOURCE_REGISTER;
        use.source = undefined - 1;
        judge(&use);
        if (!point.fault)
            return;
    } else if (!is_trusted) {
        point.block = heap_block_of(point.pointer, tag);
        point.variable = point.block ? NULL : variables_meant(&point, tag);
    }
    judge(&point);
}

static void send_stack(const StackQuery *query)
{
    UInt count;
    const Addr *addresses = stacks_addresses(query->stack, &count);
    control_reply(addresses, count * sizeof *addresses);
}

static void send_state(const Span *span)
{
    const HeapBlock *block = heap_latest_around(span->address);
    Occasion born = block ? block->born : (Occasion){0};
    Bool defined = shadow_defined_prefix(span->address, span->size) == span->size;
    control_reply(&(MemoryState){defined, born.clock, born.thread, born.stack}, sizeof(MemoryState));
}

static Bool answer(const Header *header, const void *payload, Int fd UNUSED)
{
    switch (header->kind) {
    case REQUEST_DETECT_START:
        start(payload);
        break;
    case REQUEST_DETECT_CODE:
        hooks_replace(payload);
        break;
    case REQUEST_DETECT_UNIT:
        layouts_add(payload);
        detect_status.undescribed = 0;
        break;
    case REQUEST_DETECT_FAULT:
        judge_fault(payload);
        break;
    case REQUEST_DETECT_TAKE:
        groups_send();
        return True;
    case REQUEST_DETECT_STACK:
        send_stack(payload);
        return True;
    case REQUEST_DETECT_LOOK:
        send_state(payload);
        return True;
    default:
        return False;
    }
    control_reply(&detect_status, sizeof detect_status);
    return True;
}

static void before_event(const Event *event)
{
    if (!detect_is_on)
        return;
    if (tracking(TRACK_RACES))
        races_follow(event);
    kernel_follow(event);
    if (detect_status.problem) {
        control_request_stop(STOP_LIMIT);
        detect_is_on = False;
    }
}

const Pass detect_pass = {.answer = answer, .before_event = before_event};
