/* Takes the place of the core's address space manager, which has room for 128 GB and 30,000
   segments, and passes over all of them at each change. The linker leaves that one out, since
   everything that the core asks of it is defined here. */
#include "guest.h"
#include "space/core_space.h"
#include "space/areas.h"

enum { ALL_ACCESS = VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC, MAP_NO_RESERVE = 0x4000 };
enum { ZEROED = VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS, REPLACEABLE = PROGRAM_KINDS | SkFree | SkResvn };

extern const HChar _etext[], _end[]; /* the linker's */

Addr VG_(clo_aspacem_minAddr) = PROGRAM_SPACE;

/* The core looks it up, to take it away from the program. */
static void note_vdso(const UWord *first_stack)
{
    enum { AT_VDSO = 33 };
    const UWord *word = first_stack + first_stack[0] + 2; /* past the arguments */
    while (*word++) /* and the environment */
        ;
    for (; word[0]; word += 2)
        if (word[0] == AT_VDSO)
            areas_put(area_of(SkAnonV, word[1], VKI_PAGE_SIZE, VKI_PROT_READ));
}

Addr VG_(am_startup)(Addr first_stack)
{
    enum { FIRST_STACK_ROOM = 1 << 23 };
    ML_(am_segnames_init)();
    areas_init();
    Addr image = is_replayer() ? REPLAYER_START : TOOL_START;
    if ((Addr)_end - image > REPLAYER_START - TOOL_START)
        ML_(am_barf)("the tool is too large for its place");
    areas_put(area_of(SkAnonV, TOOL_START, TOOL_END - TOOL_START, VKI_PROT_NONE));
    areas_put(area_of(SkAnonV, image, (Addr)_end - image, VKI_PROT_READ | VKI_PROT_WRITE));
    areas_put(area_of(SkFileV, image, (Addr)_etext - image, VKI_PROT_READ | VKI_PROT_EXEC));
    Addr bottom = VG_PGROUNDDN(first_stack) - FIRST_STACK_ROOM;
    areas_put(area_of(SkAnonV, bottom, KERNEL_SPACE - bottom, VKI_PROT_READ | VKI_PROT_WRITE));
    note_vdso((const UWord *)first_stack);
    return STACK_TOP - 1;
}

/* Questions. */

const NSegment *VG_(am_find_nsegment)(Addr address)
{
    const NSegment *segment = &area_at(address)->segment;
    return segment->kind == SkFree ? NULL : segment;
}

const NSegment *VG_(am_next_nsegment)(const NSegment *here, Bool forward)
{
    if (forward ? here->end == ~(Addr)0 : here->start == 0)
        return NULL;
    return VG_(am_find_nsegment)(forward ? here->end + 1 : here->start - 1);
}

const HChar *VG_(am_get_filename)(const NSegment *segment)
{
    return ML_(am_get_segname)(segment->fnIdx);
}

Int VG_(am_get_segment_starts)(UInt kinds, Addr *starts, Int room)
{
    Int found = 0;
    for (Addr address = 0; address < KERNEL_SPACE; address = area_end(area_at(address))) {
        if (area_at(address)->segment.kind & kinds && found++ < room)
            starts[found - 1] = address;
        if (!area_end(area_at(address)))
            break;
    }
    return found <= room ? found : -found;
}

Bool VG_(am_is_valid_for_client)(Addr start, SizeT size, UInt protection)
{
    return areas_are(PROGRAM_KINDS, start, size, protection & ALL_ACCESS);
}

Bool VG_(am_is_valid_for_client_or_free_or_resvn)(Addr start, SizeT size, UInt protection)
{
    return areas_are(REPLACEABLE, start, size, protection & ALL_ACCESS);
}

Bool VG_(am_is_valid_for_valgrind)(Addr start, SizeT size, UInt protection)
{
    return areas_are(TOOL_KINDS, start, size, protection & ALL_ACCESS);
}

Bool VG_(am_covered_by_single_free_segment)(Addr start, SizeT size)
{
    return areas_are(SkFree, start, size, VKI_PROT_NONE);
}

static Bool is_room_for_stack(const NSegment *segment)
{
    return segment && segment->kind == SkResvn && segment->smode == SmUpper;
}

Bool VG_(am_addr_is_in_extensible_client_stack)(Addr address)
{
    const NSegment *here = &area_at(address)->segment;
    if (here->kind == SkAnonC)
        return is_room_for_stack(VG_(am_next_nsegment)(here, False));
    const NSegment *above = VG_(am_next_nsegment)(here, True);
    return is_room_for_stack(here) && above && above->kind == SkAnonC;
}

Addr VG_(am_get_advisory)(const MapRequest *request, Bool for_program, Bool *found)
{
    Addr start = request->start;
    SizeT size = VG_PGROUNDUP(request->size);
    *found = False;
    if (!size || size > KERNEL_SPACE)
        return 0;
    if (request->kind != REQUEST_ANY)
        *found = start <= KERNEL_SPACE - size &&
                 (start + size <= TOOL_SPACE || start >= TOOL_SPACE_END) &&
                 areas_are(request->kind == REQUEST_FIXED ? REPLACEABLE : SkFree, start, size, 0);
    if (*found || request->kind == REQUEST_FIXED)
        return start;
    start = for_program ? areas_room_for_program(size) : areas_room_for_tool(size);
    *found = start != 0;
    return start;
}

Addr VG_(am_get_advisory_client_simple)(Addr start, SizeT size, Bool *found)
{
    MapRequest request = {start ? REQUEST_FIXED : REQUEST_ANY, start, size};
    return VG_(am_get_advisory)(&request, True, found);
}

/* News of what the kernel has done. Each returns whether translations must be discarded. */

static Bool note_mapping(Bool for_program, Addr start, SizeT size, UInt protection, UInt flags, Int fd,
                         Off64T offset)
{
    Area area = area_of(for_program ? SkAnonC : SkAnonV, start, size, protection);
    area.shared = flags & VKI_MAP_SHARED;
    if (flags & VKI_MAP_ANONYMOUS)
        return areas_put(area);
    static HChar path[VKI_PATH_MAX];
    NSegment *segment = &area.segment;
    segment->kind = for_program ? SkFileC : SkFileV;
    segment->offset = offset;
    ML_(am_get_fd_d_i_m)(fd, &segment->dev, &segment->ino, &segment->mode);
    if (ML_(am_resolve_filename)(fd, path, sizeof path))
        segment->fnIdx = ML_(am_allocate_segname)(path);
    return areas_put(area);
}

Bool VG_(am_notify_client_mmap)(Addr start, SizeT size, UInt protection, UInt flags, Int fd,
                                Off64T offset)
{
    return note_mapping(True, start, size, protection, flags, fd, offset);
}

Bool VG_(am_notify_client_shmat)(Addr start, SizeT size, UInt protection)
{
    Area area = area_of(SkShmC, start, size, protection);
    area.shared = True;
    return areas_put(area);
}

Bool VG_(am_notify_mprotect)(Addr start, SizeT size, UInt protection)
{
    Bool had_code = False;
    for (Addr end = start + size; start < end;) {
        Area part = area_part(start, end);
        part.protection = protection & ALL_ACCESS;
        if (part.segment.kind & (PROGRAM_KINDS | TOOL_KINDS))
            had_code |= areas_put(part);
        start = area_end(&part);
    }
    return had_code && !(protection & VKI_PROT_EXEC);
}

Bool VG_(am_notify_munmap)(Addr start, SizeT size)
{
    return size && areas_put(area_of(SkFree, start, size, VKI_PROT_NONE));
}

void VG_(am_set_segment_hasT)(Addr address) { ((Area *)area_at(address))->segment.hasT = True; }

/* Changes that the core, or the tool, asks us to make. */

static SysRes map(Bool for_program, MapRequest request, UInt protection, UInt flags, Int fd,
                  Off64T offset)
{
    Bool found;
    Addr start = VG_(am_get_advisory)(&request, for_program, &found);
    if (!found)
        return VG_(mk_SysRes_Error)(VKI_EINVAL);
    SysRes result =
        VG_(am_do_mmap_NO_NOTIFY)(start, request.size, protection, flags | VKI_MAP_FIXED, fd, offset);
    if (!sr_isError(result))
        note_mapping(for_program, start, request.size, protection, flags, fd, offset);
    return result;
}

static MapRequest at(Addr start, SizeT size) { return (MapRequest){REQUEST_FIXED, start, size}; }
static MapRequest anywhere(SizeT size) { return (MapRequest){REQUEST_ANY, 0, size}; }

SysRes VG_(am_mmap_file_fixed_client)(Addr start, SizeT size, UInt protection, Int fd, Off64T offset)
{
    return map(True, at(start, size), protection, VKI_MAP_PRIVATE, fd, offset);
}

/* A replay must get even a huge range that the program got. */
SysRes VG_(am_mmap_anon_fixed_client)(Addr start, SizeT size, UInt protection)
{
    return map(True, at(start, size), protection, ZEROED | MAP_NO_RESERVE, -1, 0);
}

SysRes VG_(am_mmap_client_heap)(SizeT size, Int protection)
{
    return map(True, anywhere(size), protection, ZEROED, -1, 0);
}

SysRes VG_(am_mmap_anon_float_valgrind)(SizeT size)
{
    return map(False, anywhere(size), ALL_ACCESS, ZEROED, -1, 0);
}

SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT size, UInt protection, Int fd, Off64T offset)
{
    return map(False, anywhere(size), protection, VKI_MAP_SHARED, fd, offset);
}

static SysRes unmap(UInt kinds, Addr start, SizeT size, Bool *had_code)
{
    *had_code = False;
    if (!areas_are(kinds, start, VG_PGROUNDUP(size), VKI_PROT_NONE))
        return VG_(mk_SysRes_Error)(VKI_EINVAL);
    SysRes result = size ? ML_(am_do_munmap_NO_NOTIFY)(start, size) : VG_(mk_SysRes_Success)(0);
    if (!sr_isError(result))
        *had_code = VG_(am_notify_munmap)(start, size);
    return result;
}

SysRes VG_(am_munmap_client)(Bool *had_code, Addr start, SizeT size)
{
    return unmap(REPLACEABLE, start, size, had_code);
}

SysRes VG_(am_munmap_valgrind)(Addr start, SizeT size)
{
    Bool had_code;
    return unmap(TOOL_KINDS, start, size, &had_code);
}

/* For the page of the core's code that programs return through from a handler. */
Bool VG_(am_change_ownership_v_to_c)(Addr start, SizeT size)
{
    Area part = area_part(start, start + size);
    part.segment.kind = SkFileC;
    areas_put(part);
    return True;
}

/* `extra` more bytes must be free as well: above it, or if negative below. */
Bool VG_(am_create_reservation)(Addr start, SizeT size, ShrinkMode mode, SSizeT extra)
{
    if (!areas_are(SkFree, extra < 0 ? start + extra : start, size + (extra < 0 ? -extra : extra), 0))
        return False;
    Area room = area_of(SkResvn, start, size, VKI_PROT_NONE);
    room.segment.smode = mode;
    areas_put(room);
    return True;
}

/* Grows the stack down, or the heap up. A page of the reservation always remains. */
const NSegment *VG_(am_extend_into_adjacent_reservation_client)(Addr address, SSizeT change,
                                                                Bool *overflow)
{
    Area grown = *area_at(address);
    SizeT size = change < 0 ? -change : change;
    const NSegment *room = VG_(am_next_nsegment)(&grown.segment, change > 0);
    Bool has_room = room && room->kind == SkResvn && room->smode == (change > 0 ? SmLower : SmUpper);
    *overflow = has_room && size > room->end - room->start;
    Addr start = change > 0 ? area_end(&grown) : grown.segment.start - size;
    if (size && (!has_room || *overflow ||
                 sr_isError(map(True, at(start, size), grown.protection, ZEROED, -1, 0))))
        return NULL;
    return VG_(am_find_nsegment)(address);
}

const NSegment *VG_(am_extend_map_client)(Addr address, SizeT more)
{
    Addr end = area_end(area_at(address)), last_page = end - VKI_PAGE_SIZE;
    if (sr_isError(ML_(am_do_extend_mapping_NO_NOTIFY)(last_page, VKI_PAGE_SIZE, VKI_PAGE_SIZE + more)))
        return NULL;
    Area grown = *area_at(address);
    grown.segment.end += more;
    areas_put(grown);
    return VG_(am_find_nsegment)(address);
}

Bool VG_(am_relocate_nooverlap_client)(Bool *had_code, Addr source, SizeT old_size, Addr target,
                                       SizeT size)
{
    if (sr_isError(ML_(am_do_relocate_nooverlap_mapping_NO_NOTIFY)(source, old_size, target, size)))
        return False;
    Area moved = area_part(source, source + old_size);
    moved.segment.start = target;
    moved.segment.end = target + size - 1;
    *had_code = areas_put(moved);
    *had_code |= VG_(am_notify_munmap)(source, old_size);
    return True;
}

/* The core's self-checks and statistics, which we never turn on, and its own list of guards, which
   overrides/memory.c keeps it from using. */
Bool VG_(am_do_sync_check)(const HChar *who UNUSED, const HChar *file UNUSED, Int line UNUSED) { return True; }
Bool VG_(am_is_valid_for_aspacem_minAddr)(Addr start UNUSED, const HChar **why UNUSED) { return True; }
void ML_(am_do_sanity_check)(void) {}
void VG_(am_show_nsegments)(Int level UNUSED, const HChar *who UNUSED) {}
ULong VG_(am_get_anonsize_total)(void) { return 0; }
Bool VG_(am_notify_madv_guard)(Addr start UNUSED, SizeT size UNUSED, Bool install UNUSED) { return False; }
Bool VG_(is_guarded)(Addr address) { return area_at(address)->guarded; }
