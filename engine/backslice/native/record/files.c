#include "record/files.h"

#include "record/log.h"

static Int folder;
static XArray *stored; /* of struct vki_stat; a file's number is its index + 1 */

void files_init(Int folder_fd)
{
    folder = VG_(safe_fd)(folder_fd);
    stored = VG_(newXA)(VG_(malloc), "files", VG_(free), sizeof(struct vki_stat));
}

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

static Bool same_contents(const struct vki_stat *a, const struct vki_stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctime == b->st_ctime && a->st_ctime_nsec == b->st_ctime_nsec;
}

static Bool is_loadable_elf(Int fd)
{
    enum { TYPE = 16, EXECUTABLE = 2, SHARED_OBJECT = 3 };
    UChar header[TYPE + 1];
    return host_syscall(__NR_pread64, fd, (UWord)header, sizeof header, 0) == sizeof header &&
           VG_(memcmp)(header, "\177ELF\2", 5) == 0 &&
           (header[TYPE] == EXECUTABLE || header[TYPE] == SHARED_OBJECT);
}

/* Returns errno. */
static ULong copy_file(Int fd, ULong number, Long size)
{
    HChar name[24];
    VG_(sprintf)(name, "%llu", number);
    Long copy = host_syscall(__NR_openat, folder, (UWord)name,
                             VKI_O_WRONLY | VKI_O_CREAT | VKI_O_EXCL, 0600);
    if (copy < 0)
        return -copy;
    Long offset = 0, sent = 1;
    while (offset < size && sent > 0)
        sent = host_syscall(__NR_sendfile, copy, fd, (UWord)&offset, size - offset);
    VG_(close)(copy);
    return sent < 0 ? -sent : 0;
}

ULong files_store(Int fd)
{
    struct vki_stat status;
    if (host_syscall(__NR_fstat, fd, (UWord)&status, 0, 0) < 0 || !VKI_S_ISREG(status.st_mode))
        return 0;
    for (Word i = 0; i < VG_(sizeXA)(stored); i++)
        if (same_contents(VG_(indexXA)(stored, i), &status))
            return i + 1;
    if (!is_loadable_elf(fd))
        return 0;

    StoredFile file = {VG_(addToXA)(stored, &status) + 1, 0};
    file.error = copy_file(fd, file.file, status.st_size);
    SizeT length;
    const HChar *path = files_path(fd, &length);
    log_write(STREAM_NOTES, NOTE_FILE, 0, &file, sizeof file, path, length);
    return file.file;
}
