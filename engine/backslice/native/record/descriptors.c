#include "record/descriptors.h"

#include "guest.h"
#include "record/file_facts.h"
#include "record/files.h"
#include "record/log.h"
#include "record/mappings.h"
#include "record/threads.h"

enum { TRACKED = 1024, SEEK_FROM_HERE = 1, SYS_OPENAT2 = 437, SYS_CLOSE_RANGE = 436 };
enum { SYS_PIDFD_OPEN = 434, SYS_PIDFD_GETFD = 438, OPEN_PATH_ONLY = 010000000 };
enum { KEEP_SIZE = 0x1, SHIFTS_THE_REST = 0x28 }; /* modes of fallocate */

/* What a write to a descriptor means. */
typedef struct Role {
    UInt stream;       /* 1 or 2 if it is a copy of that standard stream */
    UInt named_thread; /* the thread whose name it sets, as pthread_setname_np does */
    UInt memory_owner; /* the process whose memory it is */
} Role;

static Role first_table[TRACKED];
static Bool memory_may_be_untracked;

static Role *table_of(ThreadId tid)
{
    Role *own = recorded_thread(tid)->descriptors;
    return own ? own : first_table;
}

static Role role_of(UInt fd) { return fd < TRACKED ? table_of(VG_(get_running_tid)())[fd] : (Role){0}; }

static void set_role(UInt fd, Role role)
{
    if (fd < TRACKED)
        table_of(VG_(get_running_tid)())[fd] = role;
    else
        memory_may_be_untracked |= role.memory_owner != 0;
}

void descriptors_separate(ThreadId tid)
{
    Role *copy = VG_(malloc)("descriptors", sizeof first_table);
    recorded_thread(tid)->descriptors = VG_(memcpy)(copy, table_of(tid), sizeof first_table);
}

static UInt owner_of_memory(const HChar *path)
{
    Bool is_memory = VG_(strncmp)(path, "/proc/", 6) == 0 && VG_STREQ(VG_(strrchr)(path, '/'), "/mem");
    return is_memory ? VG_(strtoll10)(path + 6, NULL) : 0;
}

UInt descriptors_memory_owner(UInt fd)
{
    SizeT length;
    return fd >= TRACKED && memory_may_be_untracked ? owner_of_memory(files_path(fd, &length))
                                                    : role_of(fd).memory_owner;
}

static UInt thread_named_by(const HChar *path)
{
    const HChar *task = VG_(strstr)(path, "/task/");
    HChar *end;
    if (VG_(strncmp)(path, "/proc/", 6) != 0 || !task)
        return 0;
    UInt id = VG_(strtoll10)(task + 6, &end);
    return VG_STREQ(end, "/comm") ? id : 0;
}

static void describe(UInt thread, UInt fd, UInt stream)
{
    struct vki_stat status;
    if (host_syscall(__NR_fstat, fd, (UWord)&status, 0, 0) < 0)
        return;
    Long offset = host_syscall(__NR_lseek, fd, 0, SEEK_FROM_HERE, 0);
    Descriptor descriptor = {fd, host_syscall(__NR_fcntl, fd, VKI_F_GETFL, 0, 0), status.st_mode,
                             offset < 0 ? -1 : offset};
    SizeT length;
    const HChar *path = files_path(fd, &length);
    log_write(STREAM_EVENTS, EVENT_DESCRIPTOR, thread, &descriptor, sizeof descriptor, path, length);
    file_facts_opened(thread, fd, &status);
    set_role(fd, (Role){stream, thread_named_by(path), owner_of_memory(path)});
}

void descriptors_log_inherited(void)
{
    for (Int fd = 0; fd < TRACKED && fd < VG_(fd_hard_limit); fd++)
        describe(guest_thread, fd, fd <= 2 ? fd : 0);
}

static UInt stream_of(UInt fd) { return role_of(fd).stream; }

static void log_output(UInt thread, UInt fd, const UChar *bytes, SizeT size)
{
    Output output = {stream_of(fd)};
    for (SizeT done = 0; output.stream && done < size; done += MAX_EVENT_BYTES)
        log_write(STREAM_OUTPUT, NOTE_OUTPUT, thread, &output, sizeof output, bytes + done,
                  min_of(size - done, MAX_EVENT_BYTES));
}

static void log_written(UInt thread, UInt fd, Addr address, SizeT size)
{
    /* /dev/null accepts a buffer that is not there. */
    size = guest_accessible(address, size, VKI_PROT_READ);
    log_output(thread, fd, (const UChar *)address, size);
    if (role_of(fd).named_thread)
        log_write(STREAM_NOTES, NOTE_THREAD_NAME, thread, &(ThreadStart){role_of(fd).named_thread},
                  sizeof(ThreadStart), (const void *)address, min_of(size, 15));
}

static void log_gathered(UInt thread, UInt fd, const struct vki_iovec *part, SizeT size)
{
    for (; size; part++) {
        SizeT taken = min_of(size, part->iov_len);
        log_written(thread, fd, (Addr)part->iov_base, taken);
        size -= taken;
    }
}

/* The bytes never passed through the program's memory, so read them from the file again. */
static void log_copied(UInt thread, UInt fd, UInt source, const Long *position, SizeT size)
{
    static UChar buffer[MAX_EVENT_BYTES];
    mappings_file_written(fd, AT_FILE_POSITION, size);
    if (!stream_of(fd))
        return;
    Long end = position ? *position : host_syscall(__NR_lseek, source, 0, SEEK_FROM_HERE, 0);
    for (Long offset = end - size, got; offset >= 0 && offset < end; offset += got) {
        got = host_syscall(__NR_pread64, source, (UWord)buffer, min_of(end - offset, sizeof buffer),
                           offset);
        if (got <= 0)
            return;
        log_output(thread, fd, buffer, got);
    }
}

/* For a descriptor that came from another process. */
static void adopt(UInt fd)
{
    SizeT length;
    set_role(fd, (Role){.memory_owner = owner_of_memory(files_path(fd, &length))});
}

static void adopt_passed(const struct vki_msghdr *message)
{
    Addr end = (Addr)message->msg_control + message->msg_controllen;
    for (const struct vki_cmsghdr *part = message->msg_control;
         (Addr)(part + 1) <= end && part->cmsg_len >= sizeof *part;
         part = (const void *)((Addr)part + VG_ROUNDUP(part->cmsg_len, sizeof(Addr)))) {
        if (part->cmsg_level != VKI_SOL_SOCKET || part->cmsg_type != VKI_SCM_RIGHTS)
            continue;
        for (const Int *fd = (const Int *)(part + 1); (Addr)(fd + 1) <= min_of((Addr)part + part->cmsg_len, end); fd++)
            adopt(*fd);
    }
}

static void describe_pair(UInt thread, Addr address)
{
    describe(thread, ((const Int *)address)[0], 0);
    describe(thread, ((const Int *)address)[1], 0);
}

static void forget(UInt first, UInt last)
{
    for (UInt fd = first; fd <= last && fd < TRACKED; fd++)
        set_role(fd, (Role){0});
}

static void follow_truncation(const HChar *path, ULong size)
{
    Long fd = host_syscall(__NR_open, (UWord)path, OPEN_PATH_ONLY, 0, 0);
    if (fd < 0)
        return;
    mappings_file_truncated(fd, size);
    VG_(close)(fd);
}

static Bool empties_file(const Syscall *open)
{
    ULong flags = open->number == __NR_creat    ? VKI_O_TRUNC
                  : open->number == __NR_open   ? open->arg[1]
                  : open->number == __NR_openat ? open->arg[2]
                                                : *(const ULong *)open->arg[2];
    return flags & VKI_O_TRUNC && !(flags & OPEN_PATH_ONLY);
}

void descriptors_follow(UInt thread, const Syscall *call, ULong result)
{
    const ULong *arg = call->arg;
    switch (call->number) {
    case __NR_write:
    case __NR_sendto:
    case __NR_pwrite64:
        log_written(thread, arg[0], arg[1], result);
        mappings_file_written(arg[0], call->number == __NR_pwrite64 ? (Long)arg[3] : AT_FILE_POSITION, result);
        break;
    case __NR_writev:
    case __NR_pwritev:
    case __NR_pwritev2:
        log_gathered(thread, arg[0], (const struct vki_iovec *)arg[1], result);
        mappings_file_written(arg[0], call->number == __NR_writev ? AT_FILE_POSITION : (Long)arg[3], result);
        break;
    case __NR_recvmsg:
        adopt_passed((const struct vki_msghdr *)arg[1]);
        break;
    case __NR_recvmmsg:
        for (UInt i = 0; i < result; i++)
            adopt_passed(&((const struct vki_mmsghdr *)arg[1])[i].msg_hdr);
        break;
    case SYS_PIDFD_GETFD:
        adopt(result);
        break;
    case __NR_sendmsg:
        log_gathered(thread, arg[0], ((const struct vki_msghdr *)arg[1])->msg_iov, result);
        break;
    case __NR_sendfile:
        log_copied(thread, arg[0], arg[1], (const Long *)arg[2], result);
        break;
    case __NR_copy_file_range:
    case __NR_splice:
        log_copied(thread, arg[2], arg[0], (const Long *)arg[1], result);
        break;
    case __NR_ftruncate:
        mappings_file_truncated(arg[0], arg[1]);
        break;
    case __NR_truncate:
        follow_truncation((const HChar *)arg[0], arg[1]);
        break;
    case __NR_fallocate:
        if (arg[1] & ~KEEP_SIZE)
            mappings_file_written(arg[0], arg[2], arg[1] & SHIFTS_THE_REST ? 1ULL << 62 : arg[3]);
        break;
    case __NR_fcntl:
        if (arg[1] != VKI_F_DUPFD && arg[1] != VKI_F_DUPFD_CLOEXEC)
            break;
        /* fall through */
    case __NR_dup:
    case __NR_dup2:
    case __NR_dup3:
        describe(thread, result, stream_of(arg[0]));
        break;
    case __NR_open:
    case __NR_openat:
    case SYS_OPENAT2:
    case __NR_creat:
        describe(thread, result, 0);
        if (empties_file(call))
            mappings_file_truncated(result, 0);
        break;
    case __NR_socket:
    case __NR_accept:
    case __NR_accept4:
    case __NR_eventfd2:
    case __NR_epoll_create:
    case __NR_epoll_create1:
    case __NR_timerfd_create:
    case __NR_signalfd4:
    case __NR_inotify_init1:
    case __NR_memfd_create:
    case SYS_PIDFD_OPEN:
        describe(thread, result, 0);
        break;
    case __NR_pipe:
    case __NR_pipe2:
        describe_pair(thread, arg[0]);
        break;
    case __NR_socketpair:
        describe_pair(thread, arg[3]);
        break;
    case __NR_close:
        forget(arg[0], arg[0]);
        break;
    case SYS_CLOSE_RANGE:
        if (!arg[2])
            forget(arg[0], arg[1]);
        break;
    default:
        break;
    }
}
