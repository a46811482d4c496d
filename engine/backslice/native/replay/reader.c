#include "replay/reader.h"

#include "control.h"

static Int log_fd;
static ULong position;
static UChar buffer[2 * MAX_PAYLOAD];
static ULong buffer_start, buffer_end;

void reader_open(Int fd)
{
    if (log_fd)
        VG_(close)(log_fd);
    log_fd = VG_(safe_fd)(fd);
    buffer_end = 0;
}

static Bool have(SizeT size)
{
    if (position + size > buffer_end) {
        SizeT wanted = min_of(sizeof buffer, control_run.log_size - position);
        Long got = host_syscall(__NR_pread64, log_fd, (UWord)buffer, wanted, position);
        buffer_start = position;
        buffer_end = position + (got > 0 ? got : 0);
    }
    return position + size <= buffer_end;
}

static SizeT least_payload(UInt kind)
{
    switch (kind) {
    case EVENT_REGISTERS: return sizeof(RegisterChange);
    case EVENT_MEMORY: return sizeof(MemoryWrite);
    case EVENT_MAP: return sizeof(Mapping);
    case EVENT_UNMAP:
    case EVENT_UNRECORDED:
    case EVENT_READ: return sizeof(Span);
    case EVENT_DIGEST: return sizeof(Digest);
    case EVENT_PROTECT: return sizeof(Protection);
    case EVENT_MOVE: return sizeof(Move);
    case EVENT_SYSCALL: return sizeof(Syscall);
    case EVENT_THREAD_EXIT:
    case EVENT_SWITCH: return 0;
    default: return sizeof(ULong);
    }
}

const Event *reader_peek(void)
{
    if (position >= control_run.log_size)
        return NULL;
    if (have(sizeof(Event))) {
        Event event = *(const Event *)(buffer + (position - buffer_start));
        if (event.size >= least_payload(event.kind) && event.size <= MAX_PAYLOAD &&
            have(sizeof event + event.size))
            return (const Event *)(buffer + (position - buffer_start));
    }
    control_request_stop(STOP_DAMAGED);
    return NULL;
}

void reader_seek(ULong offset)
{
    position = offset;
    buffer_end = 0;
}

void reader_advance(ULong bytes) { position += bytes; }

ULong reader_position(void) { return position; }
