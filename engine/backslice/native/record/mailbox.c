#include "record/mailbox.h"

#include "guest.h"
#include "record/limits.h"
#include "record/log.h"
#include "record/mappings.h"
#include "record/suspects.h"
#include "shared/regions.h"

#define IS_OPEN 0x786f626c69616d21ULL

enum { ROOM = 1 << 16, NAP_NANOSECONDS = 50000 };
enum { MOST_NAPS = 200000 }; /* so that neither side waits for ever */
enum { LOCK_AT_ONCE = 6 };   /* for flock */

static volatile struct {
    ULong mark;
    ULong turns; /* odd between mailbox_enter and mailbox_leave */
    ULong collected;
    ULong posted; /* the writer's */
    Span spans[ROOM];
} box;

/* A page of its own, so that a forked child can start without its parent's hold. */
static volatile struct __attribute__((aligned(VKI_PAGE_SIZE))) {
    ULong is_on;
} hold;

static void nap(void) { host_syscall(__NR_nanosleep, (UWord) & (struct vki_timespec){0, NAP_NANOSECONDS}, 0, 0, 0); }

void mailbox_open(Bool is_recorded)
{
    enum { ADVICE_WIPEONFORK = 18 };
    host_syscall(__NR_madvise, (Addr)&hold, sizeof hold, ADVICE_WIPEONFORK, 0);
    box.mark = is_recorded ? IS_OPEN : 0;
}

void mailbox_collect(ThreadId tid)
{
    for (; box.collected != box.posted; box.collected++) {
        Span span = box.spans[box.collected % ROOM];
        mappings_written_by_another(span.address, span.size);
        suspects_clear(tid, span.address, guest_accessible(span.address, span.size, VKI_PROT_READ));
        log_commit();
    }
}

void mailbox_leave(void) { box.turns += box.turns % 2; }

void mailbox_enter(ThreadId tid)
{
    for (UInt naps = 0;; naps++) {
        box.turns |= 1;
        __sync_synchronize(); /* Either the writer sees that, or we see its hold. */
        if (!hold.is_on)
            break;
        mailbox_leave();
        nap();
        if (naps == MOST_NAPS) /* The writer has died. */
            hold.is_on = False;
    }
    mailbox_collect(tid);
}

/* The writer's side. */

static Long transfer(const Peer *peer, Bool writes, const volatile void *field, void *bytes, SizeT size)
{
    if (peer->memory >= 0)
        return host_syscall(writes ? __NR_pwrite64 : __NR_pread64, peer->memory, (UWord)bytes, size, (Addr)field);
    struct vki_iovec here = {bytes, size}, there = {(void *)(Addr)field, size};
    return host_syscall6(writes ? __NR_process_vm_writev : __NR_process_vm_readv, peer->id, (UWord)&here, 1,
                         (UWord)&there, 1, 0);
}

static ULong get(const Peer *peer, const volatile ULong *field)
{
    ULong value = 0;
    transfer(peer, False, field, &value, sizeof value);
    return value;
}

static void put(const Peer *peer, volatile ULong *field, ULong value) { transfer(peer, True, field, &value, sizeof value); }

Bool mailbox_is_guarded(Int id, Addr address)
{
    const Peer peer = {id, .memory = -1};
    UChar byte = 0;
    transfer(&peer, False, &region_filter[address / VKI_PAGE_SIZE % REGION_FILTER_SIZE], &byte, 1);
    return byte && get(&peer, &box.mark) == IS_OPEN && transfer(&peer, False, (void *)address, &byte, 1) < 0;
}

/* Writers take turns by a lock on the tool's own file, which they all have. */
static Bool lock(Peer *peer)
{
    peer->lock = host_syscall(__NR_open, (UWord) "/proc/thread-self/exe", VKI_O_RDONLY, 0, 0);
    for (UInt naps = 0; peer->lock >= 0 && naps < MOST_NAPS; naps++, nap())
        if (host_syscall(__NR_flock, peer->lock, LOCK_AT_ONCE, 0, 0) == 0)
            return True;
    return False;
}

static Bool is_stopped(Int id)
{
    HChar path[32], text[64] = {0};
    VG_(sprintf)(path, "/proc/%d/stat", id);
    Long fd = host_syscall(__NR_open, (UWord)path, VKI_O_RDONLY, 0, 0);
    VG_(read)(fd, text, sizeof text - 1);
    VG_(close)(fd);
    const HChar *name_end = VG_(strrchr)(text, ')');
    return name_end && VG_(tolower)(name_end[2]) == 't';
}

/* SIGSTOP can leave a process in the middle of its turn. */
static Bool await_end_of_turn(const Peer *peer)
{
    ULong turns = get(peer, &box.turns);
    for (UInt naps = 0; turns % 2 && get(peer, &box.turns) == turns; naps++, nap())
        if (naps == MOST_NAPS || is_stopped(peer->id))
            return False;
    return True;
}

/* The program's descriptor may be only for writing. */
static Int reopen(Int fd)
{
    HChar link[40];
    VG_(sprintf)(link, "/proc/thread-self/fd/%d", fd);
    Long copy = host_syscall(__NR_open, (UWord)link, VKI_O_RDWR, 0, 0);
    return copy >= 0 ? copy : host_syscall(__NR_dup, fd, 0, 0, 0);
}

Peer mailbox_hold(Int id, Int fd)
{
    Peer peer = {id, fd < 0 ? -1 : reopen(fd), .lock = -1};
    ULong mark = 0;
    if (transfer(&peer, False, &box.mark, &mark, sizeof mark) == -VKI_EBADF)
        limit_met(LIMIT_WRITE_TO_PROCESS, id);
    if (mark != IS_OPEN)
        return peer;
    if (!(peer.has_mailbox = lock(&peer))) {
        limit_met(LIMIT_WRITE_TO_PROCESS, id);
        return peer;
    }
    put(&peer, &hold.is_on, True);
    __sync_synchronize();
    if (!await_end_of_turn(&peer))
        limit_met(LIMIT_WRITE_TO_PROCESS, id);
    peer.posted = get(&peer, &box.posted);
    peer.collected = get(&peer, &box.collected);
    return peer;
}

void mailbox_post(Peer *peer, Addr address, SizeT size)
{
    if (!peer->has_mailbox || !size)
        return;
    if (peer->posted - peer->collected < ROOM)
        transfer(peer, True, &box.spans[peer->posted++ % ROOM], &(Span){address, size}, sizeof(Span));
    else
        limit_met(LIMIT_WRITE_TO_PROCESS, peer->id);
}

void mailbox_release(Peer *peer)
{
    if (peer->has_mailbox) {
        put(peer, &box.posted, peer->posted);
        put(peer, &hold.is_on, False);
    }
    VG_(close)(peer->lock);
    VG_(close)(peer->memory);
}
