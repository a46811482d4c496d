#include "record/suspects.h"

#include "clock.h"
#include "guest.h"
#include "shared/regions.h"

enum { MAX_SUSPECTS = 32, ROOM = 16384, MAX_SIZE = 4096, GUESSED_SIZE = 256 };

typedef struct {
    Addr address;
    SizeT size;
    UChar *before;
    Bool guessed; /* another thread's writes may land here, innocently */
} Suspect;

typedef struct {
    Bool active;
    ULong clock;
    UInt count;
    SizeT used;
    Suspect suspect[MAX_SUSPECTS];
    UChar room[ROOM];
} Suspects;

static Suspects **by_thread;

static Suspects *suspects_of(ThreadId tid)
{
    if (!by_thread)
        by_thread = VG_(calloc)("suspects", VG_N_THREADS, sizeof *by_thread);
    if (!by_thread[tid])
        by_thread[tid] = VG_(calloc)("suspects", 1, sizeof **by_thread);
    return by_thread[tid];
}

/* The busiest calls, which the core reports in full, and those whose arguments are addresses
   that must not be touched. */
static Bool is_above_suspicion(UWord number)
{
    switch (number) {
    case __NR_read: case __NR_pread64: case __NR_readv: case __NR_write: case __NR_pwrite64:
    case __NR_writev: case __NR_sendto: case __NR_futex: case __NR_close: case __NR_lseek:
    case __NR_clock_gettime: case __NR_gettimeofday: case __NR_openat: case __NR_newfstatat:
    case __NR_mmap: case __NR_munmap: case __NR_mremap: case __NR_mprotect: case __NR_madvise:
    case __NR_msync: case __NR_mlock: case __NR_munlock: case __NR_brk: case __NR_shmat:
    case __NR_shmdt: case __NR_clone: case __NR_rt_sigreturn: case __NR_execve:
        return True;
    default:
        return False;
    }
}

static void add(Suspects *suspects, Addr address, SizeT size, Bool guessed)
{
    size = guest_accessible(address, size, VKI_PROT_READ | VKI_PROT_WRITE);
    Region region = region_within(address, address + size);
    if (region_is_shared(region.kind)) /* its changes are found anyway */
        size = region.start - address;
    if (!size || size > MAX_SIZE || suspects->count == MAX_SUSPECTS || suspects->used + size > ROOM)
        return;
    Suspect suspect = {address, size, suspects->room + suspects->used, guessed};
    copy_bytes(suspect.before, (const void *)address, size);
    suspects->suspect[suspects->count++] = suspect;
    suspects->used += size;
}

static void guess(Suspects *suspects, Addr address, SizeT size)
{
    /* A file's mapping can fault even where it is accessible. */
    const NSegment *segment = VG_(am_find_nsegment)(address);
    if (segment)
        add(suspects, address,
            min_of(size, (segment->kind == SkAnonC ? segment->end + 1 : VG_PGROUNDUP(address + 1)) -
                             address),
            True);
}

void suspects_begin(ThreadId tid, const Syscall *call)
{
    Suspects *suspects = suspects_of(tid);
    suspects->count = suspects->used = 0;
    suspects->clock = clock_now;
    suspects->active = !is_above_suspicion(call->number);
    if (!suspects->active)
        return;
    /* The core rounds the size of these sets down. */
    if (call->number == __NR_select || call->number == __NR_pselect6)
        for (Int i = 1; i <= 3; i++)
            add(suspects, call->arg[i], ((UInt)call->arg[0] + 63ULL) / 64 * 8, False);
    for (Int i = 0; i < 6; i++)
        guess(suspects, call->arg[i], call->number == __NR_ioctl && i == 2 ? MAX_SIZE : GUESSED_SIZE);
}

void suspects_add(ThreadId tid, Addr address, SizeT size)
{
    if (suspects_of(tid)->active)
        add(suspects_of(tid), address, size, False);
}

void suspects_clear(ThreadId tid, Addr address, SizeT size)
{
    Suspects *suspects = suspects_of(tid);
    for (Suspect *each = suspects->suspect; each < suspects->suspect + suspects->count; each++) {
        Addr first = max_of(address, each->address);
        Addr end = min_of(address + size, each->address + each->size);
        if (first < end)
            copy_bytes(each->before + (first - each->address), (const void *)first, end - first);
    }
}

void suspects_end(ThreadId tid, void (*written)(ThreadId tid, Addr address, SizeT size))
{
    Suspects *suspects = suspects_of(tid);
    for (Suspect *each = suspects->suspect; each < suspects->suspect + suspects->count; each++) {
        if (each->guessed && suspects->clock != clock_now)
            continue;
        const UChar *now = (const UChar *)each->address;
        SizeT size = guest_accessible(each->address, each->size, VKI_PROT_READ);
        for (SizeT first = 0, end; first < size; first = end + 1) {
            for (end = first; end < size && now[end] != each->before[end];)
                end++;
            if (first < end)
                written(tid, each->address + first, end - first);
        }
    }
    suspects->count = 0;
    suspects->active = False;
}
