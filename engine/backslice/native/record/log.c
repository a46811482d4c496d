#include "record/log.h"

#include "clock.h"
#include "guest.h"
#include "shared/shared.h"

enum { SHARED_SIZE = SHARED_HEADER_SIZE + STREAM_COUNT * RING_SIZE };

static volatile SharedLog *shared;
static const GuestState *unchecked_state;
static UInt unchecked_thread;
static ULong last_check;
static ULong handled_signals;

/* x86 keeps stores in order, so only the compiler needs telling. */
static void keep_order(void) { __asm__ volatile("" : : : "memory"); }

void log_open(Int fd)
{
    SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(
        SHARED_SIZE, VKI_PROT_READ | VKI_PROT_WRITE, fd, 0);
    tl_assert2(!sr_isError(mapped), "cannot map the log");
    shared = (SharedLog *)sr_Res(mapped);
    shared->handled = handled_signals;
    VG_(close)(fd);
}

void log_handler(Int signal, Bool is_handled)
{
    handled_signals = (handled_signals & ~(1ULL << (signal - 1))) | (ULong)is_handled << (signal - 1);
    if (shared)
        shared->handled = handled_signals;
}

void log_close(void)
{
    VG_(am_munmap_valgrind)((Addr)shared, SHARED_SIZE);
    shared = NULL;
}

void log_sizes(ULong sizes[STREAM_COUNT])
{
    for (Int stream = 0; stream < STREAM_COUNT; stream++)
        sizes[stream] = shared->committed[stream];
}

Bool log_is_open(void) { return shared != NULL; }
Bool log_hold_requested(void) { return shared && shared->hold; }
ULong log_last_check(void) { return last_check; }

static void append(enum Stream stream, const void *data, SizeT size)
{
    UChar *ring = (UChar *)shared + SHARED_HEADER_SIZE + stream * RING_SIZE;
    ULong written = shared->written[stream];
    while (written + size - shared->consumed[stream] > RING_SIZE) {
        struct vki_timespec moment = {0, 200000};
        host_syscall(__NR_nanosleep, (UWord)&moment, 0, 0, 0);
    }
    SizeT before_wrap = min_of(size, RING_SIZE - written % RING_SIZE);
    copy_bytes(ring + written % RING_SIZE, data, before_wrap);
    if (before_wrap < size)
        copy_bytes(ring, (const UChar *)data + before_wrap, size - before_wrap);
    keep_order();
    shared->written[stream] = written + size;
}

void log_defer_check(UInt thread, const GuestState *state)
{
    unchecked_thread = thread;
    unchecked_state = state;
}

void log_check(void)
{
    if (!unchecked_state)
        return;
    Check check = {guest_hash(unchecked_state)};
    unchecked_state = NULL;
    last_check = clock_now;
    log_event(EVENT_CHECK, unchecked_thread, &check, sizeof check);
}

void log_write(enum Stream stream, enum EventKind kind, UInt thread, const void *head,
               SizeT head_size, const void *tail, SizeT tail_size)
{
    if (!shared)
        return;
    log_check();
    Event event = {clock_now, kind, thread, head_size + tail_size};
    append(stream, &event, sizeof event);
    if (head_size)
        append(stream, head, head_size);
    if (tail_size)
        append(stream, tail, tail_size);
}

void log_bytes(UInt thread, enum WriteCause cause, Addr address, const void *bytes, SizeT size)
{
    for (SizeT done = 0; done < size; done += MAX_EVENT_BYTES) {
        MemoryWrite write = {address + done, cause};
        SizeT part = min_of(size - done, MAX_EVENT_BYTES);
        log_write(STREAM_EVENTS, EVENT_MEMORY, thread, &write, sizeof write,
                  shared_written(write.address, (const UChar *)bytes + done, part), part);
    }
}

void log_commit(void)
{
    if (!shared)
        return;
    log_check();
    shared->sequence++;
    shared->clock = clock_now;
    for (Int stream = 0; stream < STREAM_COUNT; stream++)
        shared->committed[stream] = shared->written[stream];
    shared->sequence++;
}
