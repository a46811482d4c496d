#include "overrides/procfs.h"

#include "overrides/growth.h"
#include "overrides/maps.h"
#include "record/files.h"
#include "record/syscalls.h"

enum { SET_MEMORY_MAP = 35, WHOLE_MAP = 14 }; /* for prctl */

/* Linux's struct prctl_mm_map. */
typedef struct {
    Addr code[2], data[2], heap[2], stack, arguments[2], environment[2], auxv;
    UInt auxv_size, executable;
} MemoryMap;

static Bool kernel_knows_arguments;

static Addr end_of(const HChar *text) { return (Addr)text + VG_(strlen)(text) + 1; }

void procfs_introduce(const HChar *name)
{
    host_syscall(__NR_prctl, VKI_PR_SET_NAME, (UWord)VG_(basename)(name), 0, 0);
    HChar **envp = VG_(client_envp), **argv = envp - 2 - VG_(sizeXA)(VG_(args_for_client));
    Addr first = (Addr)argv[0], middle = end_of(envp[-2]), end = middle;
    for (; *envp; envp++)
        end = end_of(*envp);
    /* The kernel only shows these, and by them labels the heap and the stack. */
    Addr heap = brk_move(0);
    MemoryMap map = {{first, first + 1}, {first, first}, {heap, heap + 1}, (Addr)argv,
                     {first, middle},    {middle, end},  .executable = -1};
    kernel_knows_arguments =
        host_syscall(__NR_prctl, SET_MEMORY_MAP, WHOLE_MAP, (UWord)&map, sizeof map) == 0;
}

static const HChar *after_prefix(const HChar *text, const HChar *prefix)
{
    SizeT length = VG_(strlen)(prefix);
    return VG_(strncmp)(text, prefix, length) == 0 ? text + length : NULL;
}

const HChar *procfs_own_entry(const HChar *path)
{
    const HChar *process = after_prefix(path, "/proc/"), *entry, *task;
    if (!process)
        return NULL;
    HChar own[16];
    VG_(sprintf)(own, "%d/", VG_(getpid)());
    if (!(entry = after_prefix(process, "self/")) && !(entry = after_prefix(process, own)))
        return after_prefix(process, "thread-self/");
    task = after_prefix(entry, "task/");
    return task && VG_(strchr)(task, '/') ? VG_(strchr)(task, '/') + 1 : entry;
}

static Bool names_own(Addr path, const HChar *wanted)
{
    const HChar *entry = syscalls_is_string(path) ? procfs_own_entry((const HChar *)path) : NULL;
    return entry && VG_STREQ(entry, wanted);
}

/* Makes the call on the program's file, where the kernel would use the tool's. */
static Long call_on_program(const Call *call, UInt path_index)
{
    HChar path[48];
    VG_(sprintf)(path, "/proc/thread-self/fd/%d", VG_(cl_exec_fd));
    UWord arg[6];
    VG_(memcpy)(arg, call->arg, sizeof arg);
    arg[path_index] = (UWord)path;
    syscalls_reads_string(call->tid, call->arg[path_index]);
    return call_kernel(&(Call){.number = call->number, .arg = arg});
}

/* The core answers some of these with a copy of its own descriptor, and so with its position. */
static void open_file(Call *call)
{
    UInt path = call->number == __NR_openat;
    if (names_own(call->arg[path], "exe"))
        call_finish(call, call_on_program(call, path));
    else if (kernel_knows_arguments && names_own(call->arg[path], "cmdline"))
        syscalls_reads_string(call->tid, call->arg[path]);
    else
        call_core(call);
}

static void opened_file(Call *call)
{
    if (names_own(call->arg[call->number == __NR_openat], "maps"))
        maps_opened(call_result(call));
}

static void examine_file(Call *call)
{
    UInt path = call->number != __NR_stat && call->number != __NR_readlink;
    if (!names_own(call->arg[path], "exe")) {
        call_core(call);
        return;
    }
    Long result = call_on_program(call, path);
    call_finish(call, result);
    if (result < 0)
        return;
    if (call->number == __NR_statx)
        syscalls_wrote(call->tid, call->arg[4], sizeof(struct vki_statx));
    else
        syscalls_wrote(call->tid, call->arg[path + 1], result ? (SizeT)result : sizeof(struct vki_stat));
}

static Bool lists_own_descriptors(Int fd)
{
    SizeT length;
    const HChar *entry = procfs_own_entry(files_path(fd, &length));
    return entry && (VG_STREQ(entry, "fd") || VG_STREQ(entry, "fdinfo"));
}

/* The tool's descriptors are above the program's, so they come last. */
static void hide_descriptors(Call *call)
{
    SizeT name = call->number == __NR_getdents64 ? offsetof(struct vki_dirent64, d_name)
                                                 : offsetof(struct vki_dirent, d_name);
    for (Long done = 0; done < call_result(call);) {
        const struct vki_dirent64 *entry = (const void *)(call->arg[1] + done);
        if (VG_(strtoll10)((const HChar *)entry + name, NULL) >= VG_(fd_hard_limit)) {
            if (lists_own_descriptors(call->arg[0]))
                call_finish(call, done);
            return;
        }
        done += entry->d_reclen;
    }
}

const Override procfs_overrides[] = {
    {__NR_open, open_file, opened_file},
    {__NR_openat, open_file, opened_file},
    {__NR_read, maps_read, NULL},
    {__NR_pread64, maps_read, NULL},
    {__NR_lseek, maps_seek, NULL},
    {__NR_stat, examine_file, NULL},
    {__NR_newfstatat, examine_file, NULL},
    {__NR_statx, examine_file, NULL},
    {__NR_readlink, examine_file, NULL},
    {__NR_readlinkat, examine_file, NULL},
    {__NR_getdents, call_core, hide_descriptors},
    {__NR_getdents64, call_core, hide_descriptors},
    {0},
};
