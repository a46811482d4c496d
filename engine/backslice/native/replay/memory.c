#include "replay/memory.h"

#include "blocks.h"
#include "guest.h"
#include "replay/unrecorded.h"

enum { READ_WRITE = VKI_PROT_READ | VKI_PROT_WRITE };

static Int files;

void memory_init(Int files_fd)
{
    if (files)
        VG_(close)(files);
    files = VG_(safe_fd)(files_fd);
}

void memory_unmap_all(void)
{
    Int count;
    const Addr *starts = guest_segments(&count);
    for (Int i = 0; i < count; i++) {
        const NSegment *segment = VG_(am_find_nsegment)(starts[i]);
        if (segment && (segment->start < TOOL_START || segment->start >= TOOL_END))
            memory_unmap(segment->start, segment->end + 1 - segment->start);
    }
}

Bool memory_unmap(Addr address, SizeT size)
{
    Bool has_code = False;
    if (sr_isError(VG_(am_munmap_client)(&has_code, address, size)))
        return False;
    if (has_code)
        blocks_discard(address, size);
    unrecorded_set(address, size, False);
    return True;
}

Bool memory_map(const Mapping *mapping)
{
    if (!memory_unmap(mapping->address, mapping->size))
        return False;
    if (!mapping->file)
        return !sr_isError(
            VG_(am_mmap_anon_fixed_client)(mapping->address, mapping->size, mapping->protection));

    HChar name[24];
    VG_(sprintf)(name, "%llu", mapping->file);
    Long fd = host_syscall(__NR_openat, files, (UWord)name, VKI_O_RDONLY, 0);
    if (fd < 0)
        return False;
    /* The core reads guest code and never runs it in place, so a `noexec` mount is no obstacle. */
    SysRes result = VG_(am_mmap_file_fixed_client)(mapping->address, mapping->size, VKI_PROT_READ,
                                                   fd, mapping->offset);
    VG_(close)(fd);
    return !sr_isError(result) &&
           memory_protect(mapping->address, mapping->size, mapping->protection);
}

static UInt on_host(UInt protection)
{
    return (protection & READ_WRITE) | (protection & VKI_PROT_EXEC ? VKI_PROT_READ : 0);
}

Bool memory_protect(Addr address, SizeT size, UInt protection)
{
    if (guest_accessible(address, size, VKI_PROT_NONE) < size ||
        host_syscall(__NR_mprotect, address, size, on_host(protection), 0) < 0)
        return False;
    if (VG_(am_notify_mprotect)(address, size, protection))
        blocks_discard(address, size);
    return unrecorded_protect(address, size);
}

Bool memory_move(const Move *move)
{
    Mapping target = {move->target, move->size, READ_WRITE, 0, 0};
    if (!memory_map(&target) || !memory_protect(move->source, move->size, VKI_PROT_READ))
        return False;
    for (SizeT done = 0; done < move->size; done += VKI_PAGE_SIZE)
        if (guest_known(move->source + done, 1) && !page_is_zero((const void *)(move->source + done)))
            copy_bytes((void *)(move->target + done), (void *)(move->source + done), VKI_PAGE_SIZE);
    unrecorded_move(move);
    return memory_protect(move->target, move->size, move->protection);
}

Bool memory_write(Addr address, const void *bytes, SizeT size)
{
    if (guest_accessible(address, size, VKI_PROT_WRITE) < size || unrecorded_within(address, size).size)
        return False;
    copy_bytes((void *)address, bytes, size);
    return True;
}

Bool memory_force(Addr address, const void *bytes, SizeT size)
{
    if (!size || guest_accessible(address, size, VKI_PROT_NONE) < size ||
        address % VKI_PAGE_SIZE + size > VKI_PAGE_SIZE)
        return False;
    Addr page = VG_PGROUNDDN(address);
    UInt protection = segment_protection(VG_(am_find_nsegment)(page));
    Bool is_closed = !(protection & VKI_PROT_WRITE) || unrecorded_within(page, VKI_PAGE_SIZE).size;
    if (is_closed && host_syscall(__NR_mprotect, page, VKI_PAGE_SIZE, READ_WRITE, 0) < 0)
        return False;
    copy_bytes((void *)address, bytes, size);
    unrecorded_set(page, VKI_PAGE_SIZE, False);
    if (protection & VKI_PROT_EXEC)
        blocks_discard(address, size);
    return !is_closed || host_syscall(__NR_mprotect, page, VKI_PAGE_SIZE, on_host(protection), 0) == 0;
}
