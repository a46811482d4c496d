#include "record/spawns.h"

#include "guest.h"

enum { FRAME_BYTES = 2000 }; /* more than glibc's frame, and two fit in a page */

typedef struct {
    Int parent;
    Addr start; /* the parent's stack pointer */
    SizeT size;
    UChar before[FRAME_BYTES], after[FRAME_BYTES];
} Frame;

static Frame *frame; /* in memory that the two share */

static void release(void)
{
    if (frame)
        VG_(am_munmap_valgrind)((Addr)frame, VKI_PAGE_SIZE);
    frame = NULL;
}

static void share_frame(ThreadId tid)
{
    Long fd = host_syscall(__NR_memfd_create, (UWord) "frame", 0, 0, 0);
    if (fd < 0)
        return;
    UInt access = VKI_PROT_READ | VKI_PROT_WRITE;
    if (host_syscall(__NR_ftruncate, fd, VKI_PAGE_SIZE, 0, 0) == 0) {
        SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(VKI_PAGE_SIZE, access, fd, 0);
        frame = sr_isError(mapped) ? NULL : (Frame *)sr_Res(mapped);
    }
    VG_(close)(fd);
    if (frame) {
        frame->parent = VG_(getpid)();
        frame->start = VG_(get_SP)(tid);
        frame->size = guest_accessible(frame->start, FRAME_BYTES, access);
        copy_bytes(frame->before, (const void *)frame->start, frame->size);
        copy_bytes(frame->after, frame->before, frame->size);
    }
}

void spawns_begin(ThreadId tid, UInt number, const UWord *args)
{
    enum { BORROWS = VKI_CLONE_VM | VKI_CLONE_VFORK };
    if (number == __NR_clone || number == __NR_fork || number == __NR_vfork) {
        release(); /* A grandchild has no say. */
        if (number == __NR_clone && (args[0] & BORROWS) == BORROWS && args[1])
            share_frame(tid);
    } else if (frame && (number == __NR_exit || number == __NR_exit_group) &&
               guest_accessible(frame->start, frame->size, VKI_PROT_READ) == frame->size) {
        copy_bytes(frame->after, (const void *)frame->start, frame->size);
    }
}

void spawns_end(ThreadId tid, void (*written)(ThreadId tid, Addr address, SizeT size))
{
    if (!frame || frame->parent != VG_(getpid)())
        return;
    UChar *own = (UChar *)frame->start;
    /* Only the child's changes: another thread's system call may have written here meanwhile. */
    for (SizeT i = 0; i < frame->size; i++) {
        if (frame->after[i] != frame->before[i]) {
            own[i] = frame->after[i];
            written(tid, frame->start + i, 1);
        }
    }
    release();
}
