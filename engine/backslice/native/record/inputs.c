#include "record/inputs.h"

#include "digest.h"
#include "guest.h"
#include "record/log.h"
#include "record/threads.h"
#include "shared/shared.h"

enum { MAX_HEADER_BYTES = 1024 * sizeof(struct vki_iovec) };

static XArray **offered; /* of Span, for each thread: the data that its call may send */

static Bool sends_data(const Syscall *call)
{
    switch (call->number) {
    case __NR_write: case __NR_writev: case __NR_pwrite64: case __NR_pwritev: case __NR_pwritev2:
    case __NR_sendto: case __NR_sendmsg: case __NR_vmsplice:
        return True;
    default:
        return False;
    }
}

/* A branch must know paths, signal actions and the like, and what was added to an eventfd. */
static SizeT bytes_worth_logging(const Syscall *call, Span span)
{
    if (call->number == __NR_epoll_ctl) /* The core reports the events, but not the user's word. */
        span.size = sizeof(struct vki_epoll_event);
    SizeT most = sends_data(call) ? sizeof(ULong) : MAX_ARGUMENT_BYTES;
    return span.size <= most ? guest_accessible(span.address, span.size, VKI_PROT_READ) : 0;
}

static void log_digest(UInt thread, Addr address, SizeT size)
{
    size = guest_accessible(address, size, VKI_PROT_READ);
    const void *bytes = shared_view(address, &size);
    if (size)
        log_event(EVENT_DIGEST, thread, &(Digest){address, size, digest_of(bytes, size)}, sizeof(Digest));
}

void inputs_begin(ThreadId tid)
{
    if (!offered)
        offered = VG_(calloc)("inputs", VG_N_THREADS, sizeof *offered);
    if (!offered[tid])
        offered[tid] = VG_(newXA)(VG_(malloc), "inputs", VG_(free), sizeof(Span));
    VG_(dropTailXA)(offered[tid], VG_(sizeXA)(offered[tid]));
}

void inputs_log(ThreadId tid, Addr address, SizeT size)
{
    const RecordedThread *thread = recorded_thread(tid);
    Span span = {address, size};
    SizeT logged = bytes_worth_logging(&thread->syscall, span);
    const void *bytes = shared_view(address, &logged);
    log_write(STREAM_EVENTS, EVENT_READ, thread->number, &span, sizeof span, bytes, logged);
    if (!logged && sends_data(&thread->syscall))
        VG_(addToXA)(offered[tid], &span);
    else if (!logged)
        log_digest(thread->number, address, size);
    log_commit();
}

/* A program may offer a huge buffer again and again, so only the part that was taken is hashed.
   The short spans include the call's own headers, which its result does not count. */
void inputs_end(ThreadId tid, SysRes result)
{
    const RecordedThread *thread = recorded_thread(tid);
    if (sr_isError(result))
        return;
    SizeT left = sr_Res(result);
    for (Word i = 0; i < VG_(sizeXA)(offered[tid]); i++) {
        Span span = *(Span *)VG_(indexXA)(offered[tid], i);
        if (span.size > MAX_HEADER_BYTES) {
            span.size = min_of(span.size, left);
            left -= span.size;
        }
        log_digest(thread->number, span.address, span.size);
    }
}
