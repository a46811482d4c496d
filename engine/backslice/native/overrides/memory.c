/* The calls that change the address space. */
#include "overrides/growth.h"
#include "overrides/overrides.h"
#include "overrides/vforks.h"
#include "record/limits.h"
#include "record/mappings.h"
#include "space/areas.h"
#include "space/core_space.h"

enum { MAP_GROWS_DOWN = 0x100, MAP_IF_FREE = 0x100000, REMAP_KEEPS_SOURCE = 4 };
enum { ADVICE_DONTNEED = 4, ADVICE_DONTFORK = 10, ADVICE_DOFORK = 11 };
enum { ADVICE_GUARD_INSTALL = 102, ADVICE_GUARD_REMOVE = 103 };

static Bool is_program(const Area *area) { return area->segment.kind & PROGRAM_KINDS; }

/* Whether the range is one that Linux would let the program have, but the tool is in it. */
static Bool collides_with_tool(Addr start, SizeT size)
{
    Bool is_free;
    VG_(am_get_advisory_client_simple)(start, size, &is_free);
    Bool collides = start && size && !is_free && size <= KERNEL_SPACE && start <= KERNEL_SPACE - size;
    if (collides)
        limit_met(LIMIT_TOOL_ADDRESS, start);
    return collides;
}

/* The tool reads the code that it runs, which protection keys would forbid. */
static UWord readable_if_code(UWord protection)
{
    return protection & VKI_PROT_EXEC ? protection | VKI_PROT_READ : protection;
}

static void map(Call *call)
{
    CallArguments asked = *(const CallArguments *)(call->arg - 1);
    UWord *start = &asked.arg[0], size = asked.arg[1], *flags = &asked.arg[3];
    asked.arg[2] = readable_if_code(asked.arg[2]);
    if (*flags & MAP_IF_FREE) {
        if (VG_IS_PAGE_ALIGNED(*start) && !areas_are(~PROGRAM_KINDS, *start, size, VKI_PROT_NONE)) {
            call_finish(call, -VKI_EEXIST);
            return;
        }
        *flags = (*flags & ~MAP_IF_FREE) | VKI_MAP_FIXED;
    }
    if (!(*flags & VKI_MAP_FIXED))
        *start = VG_PGROUNDDN(*start);
    Bool grows_down = *flags & MAP_GROWS_DOWN && *flags & VKI_MAP_ANONYMOUS;
    if (grows_down)
        *flags &= ~MAP_GROWS_DOWN;

    Bool has_room = size <= KERNEL_SPACE &&
                    (*flags & VKI_MAP_FIXED
                         ? *start <= KERNEL_SPACE - size && !collides_with_tool(*start, size)
                         : !size || areas_room_for_program(VG_PGROUNDUP(size)));
    if (!has_room) {
        call_finish(call, -VKI_ENOMEM);
        return;
    }
    call_core_as(call, asked);
    if (grows_down && call_result(call) >= 0) {
        Area area = area_part(call_result(call), call_result(call) + VG_PGROUNDUP(size));
        area.grows_down = True;
        areas_put(area);
    }
}

/* The tool's memory is a hole to the program. */
static void unmap(Call *call)
{
    Addr address = call->arg[0], end = address + VG_PGROUNDUP(call->arg[1]);
    Long result = VG_IS_PAGE_ALIGNED(address) && address < end && end <= KERNEL_SPACE ? 0 : -VKI_EINVAL;
    for (Area part; address < end && !result; address = area_end(&part)) {
        part = area_part(address, end);
        if (is_program(&part) &&
            !(result = host_syscall(__NR_munmap, address, area_end(&part) - address, 0, 0)))
            ML_(notify_core_and_tool_of_munmap)(address, area_end(&part) - address);
    }
    call_finish(call, result);
}

/* Area by area, since Linux keeps what it has changed when it meets a hole or a refusal. */
static void protect(Call *call)
{
    Addr address = call->arg[0], end = address + VG_PGROUNDUP(call->arg[1]);
    UWord protection = readable_if_code(call->arg[2]);
    const Area *first = area_at(address);
    if (protection & VKI_PROT_GROWSDOWN && (first->grows_down || stack_holds(address))) {
        address = first->segment.start;
        protection &= ~VKI_PROT_GROWSDOWN;
    }
    Long result = !VG_IS_PAGE_ALIGNED(call->arg[0])    ? -VKI_EINVAL
                  : call->arg[1] && end <= call->arg[0] ? -VKI_ENOMEM
                                                        : 0;
    for (Area part; call->arg[1] && address < end && !result; address = area_end(&part)) {
        part = area_part(address, end);
        SizeT size = area_end(&part) - address;
        result = is_program(&part) ? host_syscall(__NR_mprotect, address, size, protection, 0)
                                   : -VKI_ENOMEM;
        if (!result && part.guarded) /* A replay has no access to it either way. */
            VG_(am_notify_mprotect)(address, size, protection);
        else if (!result)
            ML_(notify_core_and_tool_of_mprotect)(address, size, protection);
    }
    call_finish(call, result);
}

/* A guard is logged as empty memory with no access, so a replay needs no kernel that has guards. */
static void follow_advice(Area part, UWord advice)
{
    Addr start = part.segment.start;
    SizeT size = area_end(&part) - start;
    if (advice == ADVICE_DONTFORK || advice == ADVICE_DOFORK) {
        part.not_inherited = advice == ADVICE_DONTFORK;
        areas_put(part);
    } else if (advice == (part.guarded ? ADVICE_GUARD_REMOVE : ADVICE_GUARD_INSTALL)) {
        part.guarded = !part.guarded;
        if (areas_put(part))
            VG_(discard_translations)(start, size, "guard");
        mappings_advised(start, size, ADVICE_DONTNEED);
    } else {
        mappings_advised(start, size, advice);
    }
}

/* Linux may divide an area further, as `mlock` does, and has then done the part before a refusal. */
static void follow_refused_advice(Area part, UWord advice)
{
    Addr start = part.segment.start, done = start, refused = area_end(&part);
    while (refused - done > VKI_PAGE_SIZE) {
        Addr middle = VG_PGROUNDDN(done + (refused - done) / 2);
        *(host_syscall(__NR_madvise, done, middle - done, advice, 0) ? &refused : &done) = middle;
    }
    if (done > start)
        follow_advice(area_part(start, done), advice);
}

/* Linux passes over a hole and reports it at the end, but stops at a refusal. */
static void advise(Call *call)
{
    Addr address = call->arg[0], end = address + VG_PGROUNDUP(call->arg[1]);
    UInt advice = call->arg[2];
    Long result = call->arg[1] && end <= address ? -VKI_EINVAL
                                                 : host_syscall(__NR_madvise, address, 0, advice, 0);
    Bool has_hole = False;
    for (Area part; address < end && !result; address = area_end(&part)) {
        part = area_part(address, end);
        if (!is_program(&part))
            has_hole = True;
        else if (!(result = host_syscall(__NR_madvise, address, area_end(&part) - address, advice, 0)))
            follow_advice(part, advice);
        else
            follow_refused_advice(part, advice);
    }
    call_finish(call, !result && has_hole ? -VKI_ENOMEM : result);
}

/* The forms of mremap that leave the source mapped, which the core refuses. */
static Long remap_as_second(const Call *call)
{
    Addr source = call->arg[0], target = call->arg[4];
    SizeT old_size = VG_PGROUNDUP(call->arg[1]), size = VG_PGROUNDUP(call->arg[2]);
    UWord flags = call->arg[3];
    if (!size || size > KERNEL_SPACE || !(flags & VKI_MREMAP_MAYMOVE))
        return -VKI_EINVAL;
    if (flags & VKI_MREMAP_FIXED ? collides_with_tool(target, size)
                                 : !(target = areas_room_for_program(size)))
        return -VKI_ENOMEM;
    Long result = host_syscall6(__NR_mremap, source, old_size, size, flags | VKI_MREMAP_FIXED, target, 0);
    if (result < 0)
        return result;
    Area second = area_part(source, source + size);
    second.segment.start = target;
    second.segment.end = target + size - 1;
    if (areas_put(second))
        VG_(discard_translations)(target, size, "mremap");
    if (old_size) {
        mappings_moved(source, target, size);
        mappings_advised(source, size, ADVICE_DONTNEED);
    } else {
        mappings_added(target, size);
    }
    return result;
}

static void remap(Call *call)
{
    Addr source = call->arg[0];
    SizeT old_size = VG_PGROUNDUP(call->arg[1]), size = VG_PGROUNDUP(call->arg[2]);
    Bool is_one_area = is_program(area_at(source)) &&
                       min_of(old_size, size) <= area_end(area_at(source)) - source;
    if (VG_IS_PAGE_ALIGNED(source) && size && !is_one_area) {
        call_finish(call, -VKI_EFAULT);
    } else if (!old_size || call->arg[3] & REMAP_KEEPS_SOURCE) {
        call_finish(call, remap_as_second(call));
    } else if (size && size < old_size && VG_IS_PAGE_ALIGNED(source) && call->arg[3] <= VKI_MREMAP_MAYMOVE) {
        Call tail = *call; /* It may span several areas. */
        tail.arg = (UWord[]){source + size, old_size - size};
        unmap(&tail);
        if (!call_result(call))
            call_finish(call, source);
    } else {
        call_core(call);
    }
}

static void move_break(Call *call) { call_finish(call, brk_move(call->arg[0])); }

const Override memory_overrides[] = {
    {__NR_mmap, map, vforks_note_mapping},
    {__NR_munmap, unmap, vforks_note_mapping},
    {__NR_mprotect, protect, vforks_note_mapping},
    {__NR_mremap, remap, vforks_note_mapping},
    {__NR_brk, move_break, vforks_note_mapping},
    {__NR_madvise, advise, NULL},
    {0},
};
