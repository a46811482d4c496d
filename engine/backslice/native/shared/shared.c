#include "shared/shared.h"

#include "blocks.h"
#include "guest.h"
#include "record/log.h"
#include "record/threads.h"
#include "shared/guards.h"
#include "shared/mirror.h"
#include "shared/regions.h"
#include "stops/watch.h"

static Bool is_open_for_writing(Int fd)
{
    return (host_syscall(__NR_fcntl, fd, VKI_F_GETFL, 0, 0) & VKI_O_ACCMODE) != VKI_O_RDONLY;
}

/* The C library maps its locales and character sets as shared. Like all under /usr, they are
   replaced as a whole and never written. */
static Bool is_installed(const NSegment *segment)
{
    const HChar *path = VG_(am_get_filename)(segment);
    return path && VG_(strncmp)(path, "/usr/", 5) == 0;
}

static Bool is_same_file(const NSegment *a, const NSegment *b)
{
    return a->kind == SkFileC && b->kind == SkFileC && a->dev == b->dev && a->ino == b->ino;
}

static Bool is_shared_elsewhere(const NSegment *file)
{
    FOR_REGIONS(region, 0, ~0UL)
        for (Addr at = region.start; region.kind == REGION_SHARED_FILE && at < region.end;) {
            const NSegment *other = VG_(am_find_nsegment)(at);
            if (other && is_same_file(file, other))
                return True;
            at = other ? other->end + 1 : region.end;
        }
    return False;
}

static RegionKind kind_of(const Syscall *call, const Mapping *mapping)
{
    const NSegment *segment = VG_(am_find_nsegment)(mapping->address);
    if (segment->kind == SkShmC)
        return REGION_SHARED_MEMORY;
    /* It has made a mapping longer, or, with no old size, a second one. */
    Addr original = call->arg[1] ? mapping->address - 1 : call->arg[0];
    if (call->number == __NR_mremap && region_kind(original))
        return region_kind(original);
    Bool by_mmap = call->number == __NR_mmap, shared = by_mmap && call->arg[3] & VKI_MAP_SHARED;
    if (segment->kind != SkFileC)
        return shared ? REGION_SHARED_MEMORY : REGION_NONE;
    /* A private mapping also shows the file's changes, in the pages that it has not written. */
    if ((shared && !is_installed(segment)) || (by_mmap && is_open_for_writing(call->arg[4])) ||
        is_shared_elsewhere(segment))
        return REGION_SHARED_FILE;
    Bool is_code = mapping->protection & VKI_PROT_EXEC;
    return mapping->size > LARGEST_STORED_WHOLE && !is_code ? REGION_PRIVATE_FILE : REGION_NONE;
}

static void set_region(Addr start, Addr end, RegionKind kind)
{
    if (!regions_have_existed())
        blocks_discard_all();
    regions_set(start, end, kind);
    guards_place(start, end);
}

static void note_shared(Addr start, Addr end)
{
    log_note(NOTE_SHARED, recorded_running(), &(Span){start, end - start}, sizeof(Span));
}

static void share_private_mappings(NSegment file)
{
    Int count;
    const Addr *starts = guest_segments(&count);
    for (Int i = 0; i < count; i++) {
        const NSegment *other = VG_(am_find_nsegment)(starts[i]);
        if (!is_same_file(&file, other))
            continue;
        for (Addr at = other->start, end = other->end + 1; at < end;) {
            Region next = region_within(at, end);
            Region part = next.start > at ? (Region){at, next.start, REGION_NONE} : next;
            at = part.end;
            if (region_is_shared(part.kind))
                continue;
            set_region(part.start, part.end, REGION_SHARED_FILE);
            (part.kind ? mirror_share : mirror_add_present)(part.start, part.end);
            note_shared(part.start, part.end);
            blocks_discard(part.start, part.end - part.start);
        }
    }
}

static void log_unrecorded(Addr address, SizeT size, UInt protection)
{
    log_event(EVENT_MAP, recorded_running(), &(Mapping){address, size, protection, 0, 0},
              sizeof(Mapping));
    log_event(EVENT_UNRECORDED, recorded_running(), &(Span){address, size}, sizeof(Span));
    watch_syscall_access(recorded_running(), address, size, ACCESS_WRITE);
}

Bool shared_mapped(const Syscall *call, const Mapping *mapping)
{
    Addr start = mapping->address, end = start + mapping->size;
    shared_unmapped(start, mapping->size);
    RegionKind kind = mapping->file ? REGION_NONE : kind_of(call, mapping);
    if (!kind)
        return False;
    set_region(start, end, kind);
    if (region_is_shared(kind))
        note_shared(start, end);
    if (kind == REGION_SHARED_FILE && call->number == __NR_mmap && is_open_for_writing(call->arg[4]))
        share_private_mappings(*VG_(am_find_nsegment)(start));
    if (region_is_shared(kind) && mapping->size <= LARGEST_STORED_WHOLE) {
        mirror_add_zeros(start, end);
        return False;
    }
    log_unrecorded(start, mapping->size, mapping->protection);
    return True;
}

void shared_unmapped(Addr address, SizeT size)
{
    FOR_REGIONS(part, address, address + size) {
        mirror_forget(part.start, part.end);
        regions_set(part.start, part.end, REGION_NONE);
        guards_remove(part.start, part.end);
    }
}

void shared_moved(const Move *move)
{
    Addr distance = move->target - move->source;
    shared_unmapped(move->target, move->size);
    FOR_REGIONS(part, move->source, move->source + move->size) {
        set_region(part.start + distance, part.end + distance, part.kind);
        mirror_move(part.start, part.start + distance, part.end - part.start);
        if (region_is_shared(part.kind))
            note_shared(part.start + distance, part.end + distance);
    }
}

void shared_reprotected(const Protection *change)
{
    FOR_REGIONS(part, change->address, change->address + change->size) {
        guards_place(part.start, part.end);
        if (part.kind == REGION_PRIVATE_FILE && change->protection & VKI_PROT_EXEC) {
            mirror_update(part.start, part.end - part.start); /* Nothing sees code being fetched. */
            shared_unmapped(part.start, part.end - part.start);
        }
    }
}

Bool shared_discarded(Addr address, SizeT *size, UInt protection, Bool for_all)
{
    Region region = region_within(address, address + *size);
    *size = (region.start > address ? region.start : region.end) - address;
    if (region.start > address)
        return False;
    if (region_is_shared(region.kind) && !for_all) /* They are compared anyway. */
        return True;
    mirror_forget(region.start, region.end);
    if (region_is_shared(region.kind) && *size <= LARGEST_STORED_WHOLE) {
        mirror_add_zeros(region.start, region.end);
        return False;
    }
    log_unrecorded(address, *size, protection);
    guards_place(region.start, region.end);
    return True;
}

Bool shared_is_untouched(Addr page) { return region_kind(page) && !mirror_has(page); }

/* Valid until the next call. */
static UChar *scratch(SizeT size)
{
    static UChar *bytes;
    VG_(free)(bytes);
    return bytes = VG_(malloc)("view", size + 1);
}

const void *shared_view(Addr address, SizeT *size)
{
    if (!region_within(address, address + *size).kind)
        return (const void *)address;
    *size = mirror_update(address, *size);
    UChar *bytes = scratch(*size);
    mirror_read(address, bytes, *size);
    return bytes;
}

const void *shared_written(Addr address, const void *bytes, SizeT size)
{
    if (!region_within(address, address + size).kind)
        return bytes;
    for (Addr page = VG_PGROUNDDN(address); page < address + size; page += VKI_PAGE_SIZE)
        if (!mirror_has(page))
            mirror_update(page, 1);
    UChar *fixed = scratch(size);
    copy_bytes(fixed, bytes, size);
    mirror_stored(address, fixed, size);
    return fixed;
}
