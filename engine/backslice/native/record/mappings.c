#include "record/mappings.h"

#include "control.h"
#include "guest.h"
#include "record/files.h"
#include "record/log.h"
#include "record/threads.h"
#include "shared/shared.h"
#include "stops/watch.h"
#include "vdso/vdso.h"

enum { READ_WRITE = VKI_PROT_READ | VKI_PROT_WRITE, SEEK_FROM_HERE = 1 };
enum { ADVICE_DONTNEED = 4, ADVICE_FREE = 8, ADVICE_REMOVE = 9, ADVICE_DONTNEED_LOCKED = 24 };
enum { ADVICE_WIPEONFORK = 18 };

typedef struct {
    ULong device, inode;
} FileIdentity;

static Int own_memory;      /* reads what is protected, and fails where a load would raise SIGBUS */
static XArray *file_code;   /* of Span: the mapped code of stored files */
static XArray *data_files;  /* of FileIdentity: those ever mapped that are not stored */
static XArray *wiped;       /* of Span: what the kernel may zero in a forked child */

static void log_zeroed(Addr address, SizeT size, UInt protection)
{
    Mapping mapping = {address, size, protection, 0, 0};
    log_event(EVENT_MAP, recorded_running(), &mapping, sizeof mapping);
    watch_syscall_access(recorded_running(), address, size, ACCESS_WRITE);
}

static void log_protection(Addr address, SizeT size, UInt protection)
{
    Protection change = {address, size, protection};
    log_event(EVENT_PROTECT, recorded_running(), &change, sizeof change);
}

SizeT mappings_read(Addr address, void *bytes, SizeT size)
{
    Long got = host_syscall(__NR_pread64, own_memory, (UWord)bytes, size, address);
    return got < 0 ? 0 : got;
}

static void log_contents(Addr address, SizeT size, enum WriteCause cause, Bool skip_zero_pages)
{
    static ULong buffer[MAX_EVENT_BYTES / sizeof(ULong)];
    const UChar *bytes = (const UChar *)buffer;
    for (Addr end = address + size; address < end;) {
        SizeT got = mappings_read(address, buffer, min_of(end - address, sizeof buffer));
        if (!got)
            return;
        for (SizeT done = 0, part; done < got; done += part) {
            part = min_of(got - done, VKI_PAGE_SIZE - (address + done) % VKI_PAGE_SIZE);
            if (!(skip_zero_pages && page_is_zero(bytes + done)) && !shared_is_untouched(address + done))
                log_bytes(recorded_running(), cause, address + done, bytes + done, part);
        }
        address += got;
    }
}

static void log_copy(Addr address, SizeT size, UInt protection)
{
    log_zeroed(address, size, READ_WRITE);
    log_contents(address, size, CAUSE_MAPPING, True);
    if (protection != READ_WRITE)
        log_protection(address, size, protection);
}

static void forget_code(Addr address, SizeT size)
{
    for (Word i = VG_(sizeXA)(file_code) - 1; i >= 0; i--) {
        Span code = *(Span *)VG_(indexXA)(file_code, i);
        if (address <= code.address && code.address + code.size <= address + size) {
            log_note(EVENT_UNMAP, recorded_running(), &code, sizeof code);
            VG_(removeIndexXA)(file_code, i);
        }
    }
}

static void log_stored(const Mapping *mapping)
{
    log_event(EVENT_MAP, recorded_running(), mapping, sizeof *mapping);
    watch_syscall_access(recorded_running(), mapping->address, mapping->size, ACCESS_WRITE);
    if (!(mapping->protection & VKI_PROT_EXEC))
        return;
    log_note(EVENT_MAP, recorded_running(), mapping, sizeof *mapping);
    VG_(addToXA)(file_code, &(Span){mapping->address, mapping->size});
    if (control_run.flags & RUN_TO_MODULE)
        control_request_stop(STOP_LIMIT);
}

static Bool is_data_file(ULong device, ULong inode)
{
    for (Word i = 0; i < VG_(sizeXA)(data_files); i++) {
        const FileIdentity *file = VG_(indexXA)(data_files, i);
        if (file->device == device && file->inode == inode)
            return True;
    }
    return False;
}

static UInt protection_of(Bool read, Bool write, Bool execute)
{
    return (read ? VKI_PROT_READ : 0) | (write ? VKI_PROT_WRITE : 0) | (execute ? VKI_PROT_EXEC : 0);
}

void mappings_added(Addr address, SizeT size)
{
    if (!log_is_open())
        return;
    const Syscall *call = &recorded_thread(VG_(get_running_tid)())->syscall;
    NSegment segment = *VG_(am_find_nsegment)(address);
    Bool by_mmap = call->number == __NR_mmap;
    Bool shared = by_mmap ? call->arg[3] & VKI_MAP_SHARED : segment.kind == SkShmC;
    Mapping mapping = {address, VG_PGROUNDUP(size), segment_protection(&segment), 0, 0};
    forget_code(address, mapping.size);

    if (by_mmap && !shared && segment.kind == SkFileC) {
        mapping.file = files_store(call->arg[4]);
        mapping.offset = call->arg[5];
    }
    if (!mapping.file && segment.kind == SkFileC && !is_data_file(segment.dev, segment.ino))
        VG_(addToXA)(data_files, &(FileIdentity){segment.dev, segment.ino});
    if (shared_mapped(call, &mapping))
        return;
    if (mapping.file)
        log_stored(&mapping);
    else if (segment.kind == SkAnonC)
        log_zeroed(address, mapping.size, mapping.protection);
    else
        log_copy(address, mapping.size, mapping.protection);
}

static void mapped(Addr address, SizeT size, Bool read UNUSED, Bool write UNUSED, Bool execute UNUSED,
                   ULong info UNUSED)
{
    mappings_added(address, size);
}

static void unmapped(Addr address, SizeT size)
{
    Span span = {address, VG_PGROUNDUP(size)};
    forget_code(address, span.size);
    shared_unmapped(address, span.size);
    log_event(EVENT_UNMAP, recorded_running(), &span, sizeof span);
}

static void reprotected(Addr address, SizeT size, Bool read, Bool write, Bool execute)
{
    Addr end = VG_PGROUNDUP(address + size);
    if (!size)
        return;
    log_protection(address, end - address, protection_of(read, write, execute));
    shared_reprotected(&(Protection){address, end - address, protection_of(read, write, execute)});
}

void mappings_moved(Addr source, Addr target, SizeT size)
{
    Move move = {source, target, VG_PGROUNDUP(size),
                 segment_protection(VG_(am_find_nsegment)(target))};
    log_event(EVENT_MOVE, recorded_running(), &move, sizeof move);
    shared_moved(&move);
}

static void log_discarded(Addr address, SizeT size, UWord advice)
{
    Bool surely_zero = advice != ADVICE_WIPEONFORK, for_all = advice == ADVICE_REMOVE;
    for (Addr end = address + guest_accessible(address, VG_PGROUNDUP(size), 0); address < end;) {
        const NSegment *segment = VG_(am_find_nsegment)(address);
        SizeT part = min_of(end, segment->end + 1) - address;
        if (segment->hasX)
            VG_(discard_translations)(address, part, "discarded");
        if (!shared_discarded(address, &part, segment_protection(segment), for_all))
            (for_all || (segment->kind == SkAnonC && surely_zero) ? log_zeroed : log_copy)(
                address, part, segment_protection(segment));
        address += part;
    }
}

void mappings_advised(Addr address, SizeT size, UWord advice)
{
    if (advice == ADVICE_WIPEONFORK)
        VG_(addToXA)(wiped, &(Span){address, size});
    /* MADV_FREE lets the kernel drop the pages at any time. Now is a time that we can log. */
    if (advice == ADVICE_FREE)
        host_syscall(__NR_madvise, address, size, ADVICE_DONTNEED, 0);
    else if (advice != ADVICE_DONTNEED && advice != ADVICE_REMOVE && advice != ADVICE_DONTNEED_LOCKED)
        return;
    log_discarded(address, size, advice);
}

static void refresh(Addr address, SizeT size, UInt protection)
{
    Addr first_page = VG_PGROUNDDN(address);
    SizeT pages = VG_PGROUNDUP(address + size) - first_page;
    if (!(protection & VKI_PROT_WRITE))
        log_protection(first_page, pages, READ_WRITE);
    log_contents(address, size, CAUSE_SYSCALL, False);
    watch_syscall_access(recorded_running(), address, size, ACCESS_WRITE);
    if (!(protection & VKI_PROT_WRITE))
        log_protection(first_page, pages, protection);
}

void mappings_forced_write(Addr address, SizeT size)
{
    for (Addr end = address + guest_accessible(address, size, VKI_PROT_NONE); address < end;) {
        const NSegment *segment = VG_(am_find_nsegment)(address);
        SizeT part = min_of(end, segment->end + 1) - address;
        if (segment->hasX)
            VG_(discard_translations)(address, part, "forced write");
        refresh(address, part, segment_protection(segment));
        address += part;
    }
}

void mappings_written_by_another(Addr address, SizeT size)
{
    Span span = {address, guest_accessible(address, size, VKI_PROT_NONE)};
    if (!span.size)
        return;
    if (VG_(am_find_nsegment)(address)->hasX || VG_(am_find_nsegment)(address + span.size - 1)->hasX)
        VG_(discard_translations)(address, span.size, "forced write");
    log_note(NOTE_POKED, recorded_running(), &span, sizeof span);
    log_contents(address, span.size, CAUSE_SHARED, False);
    watch_syscall_access(recorded_running(), address, span.size, ACCESS_WRITE);
}

static void log_truncated(Addr address, SizeT size, UInt protection)
{
    SizeT rest_of_page = VG_PGROUNDUP(address) - address;
    if (rest_of_page)
        refresh(address, rest_of_page, protection);
    for (SizeT done = rest_of_page, part; done < size; done += part) {
        part = size - done;
        if (!shared_discarded(address + done, &part, protection, True))
            log_zeroed(address + done, part, protection);
    }
}

static void for_mapped_parts(Int fd, Long offset, SizeT size, void (*log)(Addr, SizeT, UInt))
{
    struct vki_stat file;
    if (VG_(sizeXA)(data_files) == 0 || host_syscall(__NR_fstat, fd, (UWord)&file, 0, 0) < 0 ||
        !is_data_file(file.st_dev, file.st_ino))
        return;
    if (offset == AT_FILE_POSITION)
        offset = host_syscall(__NR_lseek, fd, 0, SEEK_FROM_HERE, 0) - size;
    Int count;
    const Addr *starts = guest_segments(&count);
    for (Int i = 0; i < count; i++) {
        const NSegment *segment = VG_(am_find_nsegment)(starts[i]);
        if (segment->kind != SkFileC || segment->dev != file.st_dev || segment->ino != file.st_ino)
            continue;
        ULong first = max_of(offset, segment->offset);
        ULong end = min_of(offset + size, segment->offset + segment->end + 1 - segment->start);
        if (first < end)
            log(segment->start + first - segment->offset, end - first, segment_protection(segment));
    }
}

void mappings_file_written(Int fd, Long offset, SizeT size)
{
    for_mapped_parts(fd, offset, size, refresh);
}

void mappings_file_truncated(Int fd, ULong size)
{
    for_mapped_parts(fd, size, 1ULL << 62, log_truncated);
}

static ULong store_mapped_file(const NSegment *segment)
{
    struct vki_stat program; /* It may have no name, as a memfd has none. */
    if (host_syscall(__NR_fstat, VG_(cl_exec_fd), (UWord)&program, 0, 0) == 0 &&
        program.st_dev == segment->dev && program.st_ino == segment->ino)
        return files_store(VG_(cl_exec_fd));
    const HChar *path = VG_(am_get_filename)(segment);
    Long fd = path ? host_syscall(__NR_open, (UWord)path, VKI_O_RDONLY, 0, 0) : -1;
    if (fd < 0)
        return 0;
    ULong file = files_store(fd);
    VG_(close)(fd);
    return file;
}

static void log_initial_segment(const NSegment *segment)
{
    Mapping mapping = {segment->start, segment->end + 1 - segment->start,
                       segment_protection(segment), 0, segment->offset};
    /* The core's loader has already written to the writable parts of files. */
    if (segment->kind == SkFileC && !segment->hasW)
        mapping.file = store_mapped_file(segment);
    else if (segment->start == VDSO_START)
        mapping.file = vdso_store();
    if (mapping.file) {
        log_stored(&mapping);
    } else if (segment->end == VG_(clstk_end)) {
        /* The stack is about to grow into all but a page of its room. */
        const NSegment *room = VG_(am_find_nsegment)(segment->start - 1);
        Addr stack_limit = room && room->kind == SkResvn ? room->start + VKI_PAGE_SIZE : segment->start;
        log_zeroed(stack_limit, segment->end + 1 - stack_limit, mapping.protection);
        log_contents(mapping.address, mapping.size, CAUSE_MAPPING, True);
    } else {
        log_copy(mapping.address, mapping.size, mapping.protection);
    }
}

void mappings_log_initial(void)
{
    Int count;
    const Addr *starts = guest_segments(&count);
    for (Int i = 0; i < count; i++) {
        NSegment segment = *VG_(am_find_nsegment)(starts[i]);
        if (segment.start < TOOL_START || segment.start >= TOOL_END)
            log_initial_segment(&segment);
    }
    VG_(track_new_mem_mmap)(mapped);
    VG_(track_die_mem_munmap)(unmapped);
    VG_(track_change_mem_mprotect)(reprotected);
    VG_(track_copy_mem_remap)(mappings_moved);
}

static void open_own_memory(void)
{
    Long fd = files_open_own("/proc/self/mem");
    tl_assert2(fd >= 0, "cannot open /proc/self/mem");
    own_memory = VG_(safe_fd)(fd);
}

void mappings_forked(void)
{
    VG_(close)(own_memory); /* it is the parent's */
    open_own_memory();
    for (Word i = 0; i < VG_(sizeXA)(wiped); i++) {
        const Span *span = VG_(indexXA)(wiped, i);
        log_discarded(span->address, span->size, ADVICE_WIPEONFORK);
    }
}

void mappings_init(void)
{
    open_own_memory();
    wiped = VG_(newXA)(VG_(malloc), "wiped", VG_(free), sizeof(Span));
    file_code = VG_(newXA)(VG_(malloc), "code", VG_(free), sizeof(Span));
    data_files = VG_(newXA)(VG_(malloc), "data", VG_(free), sizeof(FileIdentity));
}
