#include "record/files.h"

#include "digest.h"
#include "record/log.h"

static Int folder;
static XArray *stored; /* of ULong: the numbers of the files that this log has named */

void files_init(Int folder_fd)
{
    folder = VG_(safe_fd)(folder_fd);
    stored = VG_(newXA)(VG_(malloc), "files", VG_(free), sizeof(ULong));
}

Int files_folder(void) { return folder; }

const HChar *files_path(Int fd, SizeT *length)
{
    static HChar path[VKI_PATH_MAX + 1];
    HChar link[40];
    VG_(sprintf)(link, "/proc/thread-self/fd/%d", fd);
    Long size = host_syscall(__NR_readlink, (UWord)link, (UWord)path, VKI_PATH_MAX, 0);
    *length = size > 0 ? size : 0;
    path[*length] = '\0';
    return path;
}

Int files_open_own(const HChar *path)
{
    Long was_dumpable = host_syscall(__NR_prctl, VKI_PR_GET_DUMPABLE, 0, 0, 0);
    if (was_dumpable != True)
        host_syscall(__NR_prctl, VKI_PR_SET_DUMPABLE, True, 0, 0);
    Long fd = host_syscall(__NR_open, (UWord)path, VKI_O_RDONLY, 0, 0);
    if (was_dumpable != True)
        host_syscall(__NR_prctl, VKI_PR_SET_DUMPABLE, False, 0, 0);
    return fd;
}

/* Not 0, and exact in any reader of JSON. */
static ULong as_number(ULong hash) { return (hash >> 11) | 1; }

/* Every process of a recording gives one version of a file the same number, and so shares a copy. */
static ULong number_of(const struct vki_stat *file)
{
    ULong identity[] = {file->st_dev, file->st_ino, file->st_size, file->st_ctime, file->st_ctime_nsec};
    ULong hash = 0;
    for (UInt i = 0; i < sizeof identity / sizeof *identity; i++) {
        hash = (hash ^ identity[i]) * 0x9e3779b97f4a7c15ULL;
        hash ^= hash >> 29;
    }
    return as_number(hash);
}

static Bool is_loadable_elf(Int fd)
{
    enum { TYPE = 16, EXECUTABLE = 2, SHARED_OBJECT = 3 };
    UChar header[TYPE + 1];
    return host_syscall(__NR_pread64, fd, (UWord)header, sizeof header, 0) == sizeof header &&
           VG_(memcmp)(header, "\177ELF\2", 5) == 0 &&
           (header[TYPE] == EXECUTABLE || header[TYPE] == SHARED_OBJECT);
}

/* From `bytes` if there are any, or else from `fd`. Returns errno. */
static ULong copy_file(Int fd, const UChar *bytes, ULong number, Long size)
{
    HChar name[24], draft[48];
    VG_(sprintf)(name, "%llu", number);
    if (host_syscall(__NR_faccessat, folder, (UWord)name, 0, 0) == 0)
        return 0;
    /* Another process may be copying it too. */
    VG_(sprintf)(draft, "%s.%d", name, VG_(getpid)());
    Long copy = host_syscall(__NR_openat, folder, (UWord)draft,
                             VKI_O_WRONLY | VKI_O_CREAT | VKI_O_TRUNC, 0600);
    if (copy < 0)
        return -copy;
    Long sent = 1;
    for (Long offset = 0; offset < size && sent > 0; offset += sent)
        sent = bytes ? host_syscall(__NR_write, copy, (UWord)bytes + offset, size - offset, 0)
                     : host_syscall(__NR_sendfile, copy, fd, (UWord) & (Long){offset}, size - offset);
    host_syscall(__NR_fchmod, copy, 0600, 0, 0); /* whatever the program's umask */
    VG_(close)(copy);
    if (sent >= 0)
        sent = host_syscall(__NR_renameat, folder, (UWord)draft, folder, (UWord)name);
    return sent < 0 ? -sent : 0;
}

ULong files_store(Int fd)
{
    struct vki_stat status;
    if (host_syscall(__NR_fstat, fd, (UWord)&status, 0, 0) < 0 || !VKI_S_ISREG(status.st_mode))
        return 0;
    StoredFile file = {number_of(&status), 0};
    for (Word i = 0; i < VG_(sizeXA)(stored); i++)
        if (*(ULong *)VG_(indexXA)(stored, i) == file.file)
            return file.file;
    if (!is_loadable_elf(fd))
        return 0;

    VG_(addToXA)(stored, &file.file);
    file.error = copy_file(fd, NULL, file.file, status.st_size);
    SizeT length;
    const HChar *path = files_path(fd, &length);
    log_write(STREAM_NOTES, NOTE_FILE, 0, &file, sizeof file, path, length);
    return file.file;
}

ULong files_store_bytes(const HChar *path, const UChar *bytes, SizeT size)
{
    StoredFile file = {as_number(digest_of(bytes, size)), 0};
    file.error = copy_file(-1, bytes, file.file, size);
    log_write(STREAM_NOTES, NOTE_FILE, 0, &file, sizeof file, path, VG_(strlen)(path));
    return file.file;
}
