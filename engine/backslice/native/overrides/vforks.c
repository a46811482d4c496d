#include "overrides/vforks.h"

#include "overrides/growth.h"
#include "record/files.h"
#include "record/limits.h"
#include "record/mailbox.h"
#include "record/syscalls.h"
#include "space/areas.h"
#include "space/core_space.h"

/* A call of the child's, with its result in the last argument; or a page, which follows. */
typedef struct {
    Addr page;
    CallArguments call;
} Change;

static Int changes = -1; /* in a child that borrows: the file that its parent will read */

static void put(const void *bytes, SizeT size) { host_syscall(__NR_write, changes, (UWord)bytes, size, 0); }

void vforks_note_mapping(Call *call)
{
    if (changes < 0)
        return;
    Change change = {0, *(const CallArguments *)(call->arg - 1)};
    change.call.arg[7] = call_result(call);
    Bool is_plain = call->number != __NR_mmap ||
                    (call->arg[3] & VKI_MAP_ANONYMOUS && !(call->arg[3] & VKI_MAP_SHARED));
    if (is_plain && call->number != __NR_mremap)
        put(&change, sizeof change);
    else
        limit_met(LIMIT_VFORK_MAPPING, 0);
}

/* After a fork, the pages that a process has to itself are those that it has written. */
static Bool is_written(ULong page_map_entry)
{
    enum { EXCLUSIVE = 56, OF_FILE = 61, SWAPPED = 62 };
    return page_map_entry >> SWAPPED & 1 ||
           (page_map_entry >> EXCLUSIVE & 1 && !(page_map_entry >> OF_FILE & 1));
}

static void put_written_pages(Int page_map, Addr address, Addr end)
{
    static ULong entries[8192];
    while (address < end) {
        SizeT wanted = min_of((end - address) / VKI_PAGE_SIZE * sizeof *entries, sizeof entries);
        Long got = host_syscall(__NR_pread64, page_map, (UWord)entries, wanted,
                                address / VKI_PAGE_SIZE * sizeof *entries);
        if (got <= 0)
            return;
        for (SizeT i = 0; i < got / sizeof *entries; i++, address += VKI_PAGE_SIZE) {
            if (is_written(entries[i])) {
                put(&(Change){.page = address}, sizeof(Change));
                put((const void *)address, VKI_PAGE_SIZE);
            }
        }
    }
}

void vforks_return_memory(void)
{
    if (changes < 0)
        return;
    Int page_map = files_open_own("/proc/self/pagemap");
    for (const Area *area = area_at(0); area->segment.end < KERNEL_SPACE; area = area_at(area_end(area)))
        if (area->segment.kind & PROGRAM_KINDS && area->segment.hasR && area->segment.hasW && !area->shared)
            put_written_pages(page_map, area->segment.start, area_end(area));
    VG_(close)(page_map);
}

static void repeat_mapping(const CallArguments *call)
{
    const UWord *arg = call->arg;
    SizeT size = VG_PGROUNDUP(arg[1]);
    if (call->number == __NR_brk) {
        brk_move(arg[7]);
    } else if (call->number == __NR_mmap) {
        if (!sr_isError(VG_(am_mmap_anon_fixed_client)(arg[7], size, arg[2])))
            ML_(notify_core_and_tool_of_mmap)(arg[7], size, arg[2], arg[3], -1, 0);
    } else if (areas_are(PROGRAM_KINDS, arg[0], size, VKI_PROT_NONE) &&
               host_syscall(call->number, arg[0], size, arg[2], 0) == 0) {
        if (call->number == __NR_munmap)
            ML_(notify_core_and_tool_of_munmap)(arg[0], size);
        else
            ML_(notify_core_and_tool_of_mprotect)(arg[0], size, arg[2]);
    }
}

static Bool is_among(XArray *spans, Addr address)
{
    for (Word i = 0; i < VG_(sizeXA)(spans); i++) {
        const Span *span = VG_(indexXA)(spans, i);
        if (address - span->address < span->size)
            return True;
    }
    return False;
}

/* Where another thread's system call may have written meanwhile, the child's bytes are stale. */
static void take_page(ThreadId tid, Addr page, const UChar *theirs, XArray *being_written)
{
    UChar *own = (UChar *)page;
    for (SizeT first = 0, end; first < VKI_PAGE_SIZE; first = end + 1) {
        for (end = first; end < VKI_PAGE_SIZE && own[end] != theirs[end] &&
                          !is_among(being_written, page + end); end++)
            own[end] = theirs[end];
        if (first < end)
            syscalls_wrote(tid, page + first, end - first);
    }
}

static void take_changes(ThreadId tid, Int file)
{
    static UChar page[VKI_PAGE_SIZE];
    XArray *being_written = syscalls_outputs_of_others(tid);
    VG_(lseek)(file, 0, VKI_SEEK_SET);
    for (Change change; VG_(read)(file, &change, sizeof change) == sizeof change;) {
        if (!change.page)
            repeat_mapping(&change.call);
        else if (VG_(read)(file, page, sizeof page) == sizeof page && can_write(change.page, sizeof page))
            take_page(tid, change.page, page, being_written);
    }
    VG_(deleteXA)(being_written);
}

static void become_child(Int file)
{
    if (changes >= 0)
        VG_(close)(changes);
    changes = file < 0 ? -1 : VG_(safe_fd)(file);
}

void vforks_clone(Call *call, CallArguments clone)
{
    Long file = host_syscall(__NR_memfd_create, (UWord) "changes", 0, 0, 0);
    if (file < 0) {
        call_finish(call, -VKI_ENOMEM);
        return;
    }
    call_core_as(call, clone);
    if (call_result(call) == 0) {
        become_child(file);
        return;
    }
    take_changes(call->tid, file);
    VG_(close)(file);
}

void vforks_fork(Call *call, CallArguments fork)
{
    mailbox_enter(call->tid);
    call_core_as(call, fork);
    mailbox_leave();
    if (call_result(call) == 0)
        become_child(-1);
}
