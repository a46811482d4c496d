#include "record/file_facts.h"

#include "guest.h"
#include "mode.h"
#include "record/log.h"

/* The budget of each process. Beyond it, a branch may lack what it needs. */
enum { MOST_KEPT = 64 << 20, MOST_OF_A_FILE = 16 << 20, MOST_OF_A_LISTING = 1 << 20 };
enum { MOST_LOOKUPS_TO_READ = 30000, MOST_LOOKUPS = 200000 };

enum { TRACKED = 1024, REMEMBERED = 1 << 14, MOST_LINKS = 8 };
enum { SYS_OPENAT2 = 437, SYS_FACCESSAT2 = 439 };
enum { NO_FOLLOW = 0x100, QUIETLY = VKI_O_NONBLOCK | 02000000 /* CLOEXEC */ };

typedef struct vki_stat Status;

/* What a call does to the last name of a path. */
enum Effect { LOOKS = 1, SETS_STATUS = 2, NAMES = 4, DESTROYS = 8 };

typedef struct {
    Int directory;
    Addr name;
    UInt effects;
} PathArgument;

static UInt thread;
static ULong kept, lookups;
static Credentials credentials;
static UChar buffer[MAX_EVENT_BYTES];
static Bool is_written[TRACKED];

/* To open a file is not always harmless. Closing it drops the program's locks on it, and inotify
   would report both. */
static Bool may_be_locked[REMEMBERED], uses_inotify;

static ULong mix(ULong word) { return word * 0x9e3779b97f4a7c15ULL; }
static ULong identity(const Status *file) { return mix(file->st_dev << 40 ^ file->st_ino); }
static UInt slot_of(ULong hash) { return (hash >> 32) % REMEMBERED; }

static Bool status_at(Int directory, const HChar *name, UInt flags, Status *status)
{
    return host_syscall(__NR_newfstatat, directory, (UWord)name, (UWord)status, flags) == 0;
}

static Bool status_of(Int fd, Status *status)
{
    return host_syscall(__NR_fstat, fd, (UWord)status, 0, 0) == 0;
}

static void log_fact(enum FileFactKind kind, const Status *file, ULong detail,
                     const void *tail, SizeT size)
{
    FileFact fact = {kind, file->st_dev, file->st_ino, detail};
    log_write(STREAM_EVENTS, EVENT_FILE_FACT, thread, &fact, sizeof fact, tail, size);
}

static Long open_to_read(Int directory, const HChar *path, const Status *file)
{
    Bool is_locked = VKI_S_ISREG(file->st_mode) && may_be_locked[slot_of(identity(file))];
    if (uses_inotify || is_locked || kept >= MOST_KEPT)
        return -1;
    return host_syscall(__NR_openat, directory, (UWord)path, VKI_O_RDONLY | QUIETLY, 0);
}

/* Returns False if the descriptor cannot be read. */
static Bool keep_bytes(Int fd, const Status *file, ULong offset, ULong end)
{
    end = min_of(end, file->st_size);
    if (offset >= end || end - offset > MOST_OF_A_FILE || kept + end - offset > MOST_KEPT)
        return True;
    for (Long got = 1; offset < end && got; offset += got, kept += got) {
        SizeT size = min_of(end - offset, sizeof buffer);
        got = host_syscall(__NR_pread64, fd, (UWord)buffer, size, offset);
        if (got < 0)
            return False;
        log_fact(FILE_BYTES, file, offset, buffer, got);
    }
    return True;
}

static void keep_bytes_at(Int directory, const HChar *path, const Status *file, ULong offset, ULong end)
{
    Long fd = VKI_S_ISREG(file->st_mode) && file->st_size ? open_to_read(directory, path, file) : -1;
    if (fd >= 0) {
        keep_bytes(fd, file, offset, end);
        VG_(close)(fd);
    }
}

static void keep_bytes_of(Int fd, const Status *file, ULong offset, ULong size)
{
    ULong end = offset + min_of(size, ~offset);
    if (keep_bytes(fd, file, offset, end))
        return;
    HChar path[40];
    VG_(sprintf)(path, "/proc/thread-self/fd/%d", fd);
    keep_bytes_at(VKI_AT_FDCWD, path, file, offset, end);
}

/* Once for each directory, before the program first changes it. */
static void keep_listing(Int directory, const HChar *path, const Status *file)
{
    static ULong listed[REMEMBERED];
    if (listed[slot_of(identity(file))] == identity(file) || file->st_size > MOST_OF_A_LISTING)
        return;
    listed[slot_of(identity(file))] = identity(file);
    Long fd = open_to_read(directory, path, file), got = 1;
    if (fd < 0)
        return;
    for (ULong done = 0; got > 0 && done < MOST_OF_A_LISTING; done += got, kept += got) {
        got = host_syscall(__NR_getdents64, fd, (UWord)buffer, sizeof buffer, 0);
        if (got < 0)
            break;
        log_fact(FILE_LISTING, file, done, buffer, got);
    }
    VG_(close)(fd);
}

/* Says what a name in a directory is, unless that is what was said last time. */
static void log_entry(const Status *directory, const HChar *name, const Status *file,
                      const HChar *target, Bool always)
{
    static ULong said[REMEMBERED];
    ULong key = identity(directory);
    for (const HChar *each = name; *each; each++)
        key = mix(key ^ *each);
    ULong value = key + 3 * identity(file) + 5 * file->st_ctime_nsec + file->st_size;
    if (said[slot_of(key)] == value && !always)
        return;
    said[slot_of(key)] = value;
    copy_bytes(buffer, file, sizeof *file);
    UInt length = VG_(sprintf)((HChar *)buffer + sizeof *file, "%s/%s", name, target);
    log_fact(FILE_ENTRY, directory, 0, buffer, sizeof *file + length);
}

/* Follows a path name by name, as the kernel will. What is in /proc belongs to no file system. */
static void walk(Int base, const HChar *given, UInt effects)
{
    static HChar path[2 * VKI_PATH_MAX], target[2 * VKI_PATH_MAX];
    VG_(strcpy)(path, given);
    Status directory, file;
    if (!status_at(base, *path == '/' ? "/" : ".", 0, &directory))
        return;
    UInt links = 0;
    for (HChar *name = path, *end; *(name += VG_(strspn)(name, "/")); name = end) {
        end = name + VG_(strcspn)(name, "/");
        HChar separator = *end, first = *name;
        Bool is_last = !end[VG_(strspn)(end, "/")];
        if (VG_(strncmp)(path, "/proc/", 6) == 0 || end - path >= VKI_PATH_MAX)
            return;
        if (is_last && effects & NAMES) {
            *name = '\0';
            keep_listing(base, *path ? path : ".", &directory);
            *name = first;
        }
        *end = '\0';
        lookups++;
        Long error = host_syscall(__NR_newfstatat, base, (UWord)path, (UWord)&file, NO_FOLLOW);
        if (error == -VKI_ENOENT)
            log_entry(&directory, name, &(Status){0}, "", is_last && effects != LOOKS);
        if (error)
            return;
        Long length = 0;
        if (VKI_S_ISLNK(file.st_mode))
            length = host_syscall(__NR_readlinkat, base, (UWord)path, (UWord)target, VKI_PATH_MAX - 1);
        if (length < 0)
            return;
        target[length] = '\0';
        log_entry(&directory, name, &file, target, is_last && effects != LOOKS);
        if (is_last && effects & DESTROYS)
            keep_bytes_at(base, path, &file, 0, ~0ULL);
        if (is_last && effects & DESTROYS && VKI_S_ISDIR(file.st_mode))
            keep_listing(base, path, &file);
        *end = separator;
        if (!length) {
            directory = file;
            continue;
        }
        end = *target == '/' ? path : name;
        const HChar *rest = name + VG_(strcspn)(name, "/");
        if (++links > MOST_LINKS || length + VG_(strlen)(rest) >= VKI_PATH_MAX ||
            (*target == '/' && !status_at(base, "/", 0, &directory)))
            return;
        VG_(strcpy)(end, VG_(strcat)(target, rest));
    }
}

static void walk_argument(PathArgument argument)
{
    const HChar *name = (const HChar *)argument.name;
    SizeT readable = guest_accessible(argument.name, VKI_PATH_MAX, VKI_PROT_READ), length = 0;
    while (length < readable && name[length])
        length++;
    ULong most = argument.effects == LOOKS ? MOST_LOOKUPS_TO_READ : MOST_LOOKUPS;
    if (length < readable && lookups < most)
        walk(argument.directory, name, argument.effects);
}

static Long word_at(Addr pointer, Long otherwise)
{
    Bool is_readable = guest_accessible(pointer, sizeof(Long), VKI_PROT_READ) == sizeof(Long);
    return is_readable ? *(const Long *)pointer : otherwise;
}

static UInt effects_of_open(ULong flags)
{
    return LOOKS | (flags & VKI_O_CREAT ? NAMES : 0) | (flags & VKI_O_TRUNC ? DESTROYS : 0);
}

/* Returns how many the call has. */
static UInt path_arguments(const Syscall *call, PathArgument paths[2])
{
    const ULong *arg = call->arg;
    UInt effects, count = 1;
    Bool is_relative = False;
    switch (call->number) {
    case __NR_newfstatat: case __NR_statx: case __NR_faccessat: case SYS_FACCESSAT2:
    case __NR_readlinkat:
        is_relative = True; /* fall through */
    case __NR_stat: case __NR_lstat: case __NR_access: case __NR_readlink: case __NR_chdir:
        effects = LOOKS;
        break;
    case __NR_fchmodat: case __NR_fchownat: case __NR_utimensat:
        is_relative = True; /* fall through */
    case __NR_chmod: case __NR_chown: case __NR_lchown: case __NR_utime: case __NR_utimes:
        effects = SETS_STATUS;
        break;
    case __NR_openat:
        is_relative = True; /* fall through */
    case __NR_open:
        effects = effects_of_open(arg[1 + is_relative]);
        break;
    case SYS_OPENAT2:
        is_relative = True;
        effects = effects_of_open(word_at(arg[2], 0));
        break;
    case __NR_mkdirat: case __NR_mknodat:
        is_relative = True; /* fall through */
    case __NR_mkdir: case __NR_mknod:
        effects = NAMES;
        break;
    case __NR_unlinkat:
        is_relative = True; /* fall through */
    case __NR_unlink: case __NR_rmdir: case __NR_creat: case __NR_truncate:
        effects = NAMES | DESTROYS;
        break;
    case __NR_renameat: case __NR_renameat2:
        is_relative = True; /* fall through */
    case __NR_rename:
        effects = NAMES | DESTROYS, count = 2;
        break;
    case __NR_linkat:
        is_relative = True; /* fall through */
    case __NR_link:
        effects = NAMES, count = 2;
        break;
    case __NR_symlinkat:
        is_relative = True; /* fall through */
    case __NR_symlink:
        effects = NAMES, arg++;
        break;
    default:
        return 0;
    }
    for (UInt i = 0; i < count; i++, arg += 1 + is_relative)
        paths[i] = (PathArgument){is_relative ? (Int)arg[0] : VKI_AT_FDCWD, arg[is_relative], effects};
    return count;
}

static void log_status(Int fd)
{
    Status file;
    if (lookups < MOST_LOOKUPS && status_of(fd, &file))
        log_fact(FILE_STATUS, &file, fd, &file, sizeof file);
}

/* At the file's position if `offset` is negative. Most writes append, and destroy nothing. */
static void before_write(Int fd, Long offset, ULong size)
{
    Status file;
    if (!status_of(fd, &file) || !VKI_S_ISREG(file.st_mode))
        return;
    if (fd < TRACKED)
        is_written[fd] = True;
    if (kept >= MOST_KEPT)
        return;
    if (offset < 0)
        offset = host_syscall(__NR_lseek, fd, 0, VKI_SEEK_CUR, 0);
    if (offset >= 0 && offset < file.st_size &&
        !(host_syscall(__NR_fcntl, fd, VKI_F_GETFL, 0, 0) & VKI_O_APPEND))
        keep_bytes_of(fd, &file, offset, size);
}

static void before_truncation(Int fd, ULong offset, ULong size)
{
    Status file;
    if (!status_of(fd, &file) || !VKI_S_ISREG(file.st_mode))
        return;
    if (fd < TRACKED)
        is_written[fd] = True;
    keep_bytes_of(fd, &file, offset, size);
}

/* The status proves later that the real file is as the program left it. */
static void before_close(UInt first, UInt last)
{
    for (UInt fd = first; fd <= last && fd < TRACKED; fd++) {
        Status file;
        if (is_written[fd] && status_of(fd, &file) && VKI_S_ISREG(file.st_mode)) {
            log_status(fd);
            if (!file.st_nlink)
                keep_bytes_of(fd, &file, 0, ~0ULL);
        }
        is_written[fd] = False;
    }
}

static ULong size_of_parts(Addr parts, ULong count)
{
    ULong size = 0, bytes = min_of(count, 1024) * sizeof(struct vki_iovec);
    bytes = guest_accessible(parts, bytes, VKI_PROT_READ);
    for (ULong i = 0; i < bytes / sizeof(struct vki_iovec); i++)
        size += ((const struct vki_iovec *)parts)[i].iov_len;
    return size;
}

void file_facts_before(UInt by, const Syscall *call)
{
    const ULong *arg = call->arg;
    PathArgument paths[2];
    Status file;
    if (recording_format < 2)
        return;
    thread = by;
    switch (call->number) {
    case __NR_write: before_write(arg[0], -1, arg[2]); break;
    case __NR_pwrite64: before_write(arg[0], arg[3], arg[2]); break;
    case __NR_writev: before_write(arg[0], -1, size_of_parts(arg[1], arg[2])); break;
    case __NR_pwritev:
    case __NR_pwritev2: before_write(arg[0], arg[3], size_of_parts(arg[1], arg[2])); break;
    case __NR_sendfile: before_write(arg[0], -1, arg[3]); break;
    case __NR_splice:
    case __NR_copy_file_range: before_write(arg[2], word_at(arg[3], -1), arg[4]); break;
    case __NR_ftruncate: before_truncation(arg[0], arg[1], ~0ULL); break;
    case __NR_fallocate: before_truncation(arg[0], arg[2], (UInt)arg[1] > 1 ? ~0ULL : 0); break;
    case __NR_close: before_close(arg[0], arg[0]); break;
    case __NR_dup2:
    case __NR_dup3: before_close(arg[1], arg[1]); break;
    case __NR_close_range: before_close(arg[0], arg[1]); break;
    case __NR_execve:
    case __NR_execveat: before_close(0, TRACKED); break;
    case __NR_inotify_add_watch: uses_inotify = True; break;
    case __NR_mmap:
        if (arg[3] & VKI_MAP_SHARED && arg[2] & VKI_PROT_WRITE && !(arg[3] & VKI_MAP_ANONYMOUS))
            before_truncation(arg[4], arg[5], arg[1]);
        break;
    case __NR_fcntl:
        if (((Int)arg[1] == VKI_F_SETLK || (Int)arg[1] == VKI_F_SETLKW) && status_of(arg[0], &file))
            may_be_locked[slot_of(identity(&file))] = True;
        break;
    default:
        for (UInt i = 0, count = path_arguments(call, paths); i < count; i++)
            walk_argument(paths[i]);
    }
}

static void log_credentials(void)
{
    credentials.user = host_syscall(__NR_geteuid, 0, 0, 0, 0);
    credentials.group = host_syscall(__NR_getegid, 0, 0, 0, 0);
    credentials.real_user = host_syscall(__NR_getuid, 0, 0, 0, 0);
    credentials.descriptor_limit = VG_(fd_soft_limit);
    Long groups = host_syscall(__NR_getgroups, sizeof buffer / sizeof(UInt), (UWord)buffer, 0, 0);
    log_write(STREAM_EVENTS, EVENT_CREDENTIALS, thread, &credentials, sizeof credentials, buffer,
              groups > 0 ? groups * sizeof(UInt) : 0);
}

void file_facts_after_success(UInt by, const Syscall *call)
{
    PathArgument paths[2];
    if (recording_format < 2)
        return;
    thread = by;
    switch (call->number) {
    case __NR_open: case __NR_openat: case __NR_creat: case SYS_OPENAT2:
        break;
    case __NR_fchmod: case __NR_fchown:
        log_status(call->arg[0]);
        break;
    case __NR_setuid: case __NR_setreuid: case __NR_setresuid: case __NR_setgroups:
    case __NR_setgid: case __NR_setregid: case __NR_setresgid:
    case __NR_setrlimit: case __NR_prlimit64:
        log_credentials();
        break;
    default:
        if (call->number == __NR_utimensat && !call->arg[1])
            log_status(call->arg[0]);
        for (UInt i = 0, count = path_arguments(call, paths); i < count; i++)
            if (paths[i].effects != LOOKS)
                walk_argument((PathArgument){paths[i].directory, paths[i].name, SETS_STATUS});
    }
}

void file_facts_start(UInt by)
{
    enum { COARSE_REAL_TIME = 5 }; /* the clock that stamps files */
    static HChar cwd[VKI_PATH_MAX];
    struct vki_timespec now;
    struct vki_new_utsname machine;
    Status file;
    if (recording_format < 2)
        return;
    thread = by;
    credentials.umask = host_syscall(__NR_umask, 0, 0, 0, 0);
    host_syscall(__NR_umask, credentials.umask, 0, 0, 0);
    log_credentials();
    host_syscall(__NR_clock_gettime, COARSE_REAL_TIME, (UWord)&now, 0, 0);
    host_syscall(__NR_uname, (UWord)&machine, 0, 0, 0);
    if (!status_at(VKI_AT_FDCWD, "/", 0, &file))
        return;
    copy_bytes(buffer, &file, sizeof file);
    UInt length = VG_(sprintf)((HChar *)buffer + sizeof file, "%s", machine.nodename);
    ULong began = now.tv_sec * 1000000000ULL + now.tv_nsec;
    log_fact(FILE_ROOT, &file, began, buffer, sizeof file + length);
    walk(VKI_AT_FDCWD, "/tmp", LOOKS);
    if (host_syscall(__NR_getcwd, (UWord)cwd, sizeof cwd, 0, 0) > 0 &&
        status_at(VKI_AT_FDCWD, ".", 0, &file)) {
        walk(VKI_AT_FDCWD, cwd, LOOKS);
        log_fact(FILE_STATUS, &file, (UInt)VKI_AT_FDCWD, &file, sizeof file);
        keep_listing(VKI_AT_FDCWD, ".", &file);
    }
}

void file_facts_opened(UInt by, UInt fd, const Status *file)
{
    thread = by;
    if (recording_format >= 2 && (VKI_S_ISREG(file->st_mode) || VKI_S_ISDIR(file->st_mode)))
        log_fact(FILE_STATUS, file, fd, file, sizeof *file);
}

void file_facts_end(UInt by)
{
    thread = by;
    before_close(0, TRACKED);
}
