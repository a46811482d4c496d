#include "overrides/maps.h"

#include "guest.h"
#include "record/syscalls.h"
#include "space/areas.h"

typedef struct {
    Int fd;
    ULong device, inode; /* to notice that the number has gone to another file */
    XArray *text;        /* as of the latest read from its start */
    SizeT position;
} Listing;

static XArray *listings;

static Listing *listing_of(Int fd)
{
    for (Word i = 0; listings && i < VG_(sizeXA)(listings); i++) {
        Listing *listing = VG_(indexXA)(listings, i);
        struct vki_stat file;
        if (listing->fd != fd)
            continue;
        if (host_syscall(__NR_fstat, fd, (UWord)&file, 0, 0) == 0 && file.st_dev == listing->device &&
            file.st_ino == listing->inode)
            return listing;
        VG_(deleteXA)(listing->text);
        VG_(removeIndexXA)(listings, i);
        break;
    }
    return NULL;
}

void maps_opened(Int fd)
{
    struct vki_stat file;
    Listing *earlier = listing_of(fd);
    if (!listings)
        listings = VG_(newXA)(VG_(malloc), "maps", VG_(free), sizeof(Listing));
    if (earlier)
        earlier->position = 0;
    else if (host_syscall(__NR_fstat, fd, (UWord)&file, 0, 0) == 0)
        VG_(addToXA)(listings, &(Listing){fd, file.st_dev, file.st_ino,
                                          VG_(newXA)(VG_(malloc), "maps", VG_(free), 1), 0});
}

static Bool is_shown(const HChar *line)
{
    Addr start = VG_(strtoull16)(line, NULL);
    return start < KERNEL_SPACE && area_at(start)->segment.kind & PROGRAM_KINDS &&
           (start < TOOL_START || start >= TOOL_END);
}

/* To the kernel ours is plain memory, with no name. */
static void name_vdso(XArray *text, Word line)
{
    enum { NAME_COLUMN = 73 };
    if (VG_(strtoull16)(VG_(indexXA)(text, line), NULL) != VDSO_START || VG_(sizeXA)(text) - line > NAME_COLUMN)
        return;
    VG_(dropTailXA)(text, 1);
    while (VG_(sizeXA)(text) - line < NAME_COLUMN)
        VG_(addToXA)(text, " ");
    VG_(xaprintf)(text, "[vdso]\n");
}

static void load(Listing *listing)
{
    static HChar piece[VKI_PAGE_SIZE];
    XArray *text = listing->text;
    VG_(dropTailXA)(text, VG_(sizeXA)(text));
    Word line = 0;
    for (Long offset = 0, got;
         (got = host_syscall(__NR_pread64, listing->fd, (UWord)piece, sizeof piece, offset)) > 0;
         offset += got) {
        for (Long i = 0; i < got; i++) {
            VG_(addToXA)(text, &piece[i]);
            if (piece[i] != '\n')
                continue;
            if (!is_shown(VG_(indexXA)(text, line)))
                VG_(dropTailXA)(text, VG_(sizeXA)(text) - line);
            else
                name_vdso(text, line);
            line = VG_(sizeXA)(text);
        }
    }
}

void maps_read(Call *call)
{
    Listing *listing = listing_of(call->arg[0]);
    if (!listing) {
        call_core(call);
        return;
    }
    SizeT offset = call->number == __NR_read ? listing->position : call->arg[3];
    if (!offset || !VG_(sizeXA)(listing->text))
        load(listing);
    SizeT total = VG_(sizeXA)(listing->text), size = min_of(call->arg[2], total - min_of(offset, total));
    Bool fits = can_write(call->arg[1], size);
    if (fits && size) {
        copy_bytes((void *)call->arg[1], VG_(indexXA)(listing->text, offset), size);
        syscalls_wrote(call->tid, call->arg[1], size);
        listing->position += call->number == __NR_read ? size : 0;
    }
    call_finish(call, fits ? (Long)size : -VKI_EFAULT);
}

void maps_seek(Call *call)
{
    Listing *listing = listing_of(call->arg[0]);
    if (!listing) {
        call_core(call);
        return;
    }
    Long position = call->arg[1] + (call->arg[2] == VKI_SEEK_CUR ? listing->position : 0);
    Bool is_valid = position >= 0 && call->arg[2] <= VKI_SEEK_CUR;
    if (is_valid)
        listing->position = position;
    call_finish(call, is_valid ? position : -VKI_EINVAL);
}
