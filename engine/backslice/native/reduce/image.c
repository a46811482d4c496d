/* Describes the address space as events. It leaves protected pages readable, so the process must
   not become a branch afterwards. */
#include "guest.h"
#include "reduce/protocol.h"
#include "reduce/reduce.h"
#include "reduce/reply.h"
#include "replay/threads.h"
#include "replay/unrecorded.h"

enum { READ_WRITE = VKI_PROT_READ | VKI_PROT_WRITE, PAGES_AT_ONCE = 512 };

#define PRESENT_OR_SWAPPED (3ULL << 62)

/* For each page: whether it can hold anything but zeros. Reserved gigabytes cannot be read. */
static void find_used(Int pagemap, const NSegment *segment, Addr first, SizeT count, ULong *used)
{
    Long wanted = count * sizeof *used;
    if (segment->kind == SkAnonC && host_syscall(__NR_pread64, pagemap, (UWord)used, wanted,
                                                 first / VKI_PAGE_SIZE * sizeof *used) == wanted)
        return;
    for (SizeT i = 0; i < count; i++)
        used[i] = PRESENT_OR_SWAPPED;
}

/* A file's last mapped pages may lie beyond its end. */
static Bool can_be_read(Addr page)
{
    enum { POPULATE_READ = 22 };
    return host_syscall(__NR_madvise, page, VKI_PAGE_SIZE, POPULATE_READ, 0) != -VKI_EFAULT;
}

/* Returns where it got to. */
static Addr describe_segment(const ImageRequest *request, Int pagemap, const NSegment *segment)
{
    ULong clock = request->clock;
    Addr from = max_of(segment->start, request->first);
    Addr end = segment->end + 1;
    Mapping whole = {segment->start, end - segment->start, READ_WRITE, 0, 0};
    if (from == segment->start) {
        reply_add_event(clock, EVENT_MAP, &whole, sizeof whole);
        if (!segment->hasR)
            host_syscall(__NR_mprotect, whole.address, whole.size, VKI_PROT_READ, 0);
    }
    while (from < end && reply_size() < request->enough) {
        ULong used[PAGES_AT_ONCE];
        SizeT count = min_of((end - from) / VKI_PAGE_SIZE, PAGES_AT_ONCE);
        find_used(pagemap, segment, from, count, used);
        for (SizeT i = 0; i < count; i++, from += VKI_PAGE_SIZE)
            if (used[i] & PRESENT_OR_SWAPPED && (segment->kind == SkAnonC || can_be_read(from)) &&
                !page_is_zero((const void *)from))
                reply_add_contents(clock, CAUSE_MAPPING, from, VKI_PAGE_SIZE, True);
    }
    for (Span part = unrecorded_within(whole.address, whole.size); from == end && part.size;
         part = unrecorded_within(part.address + part.size, end - part.address - part.size))
        reply_add_event(clock, EVENT_UNRECORDED, &part, sizeof part);
    Protection protection = {whole.address, whole.size, segment_protection(segment)};
    if (from == end && protection.protection != READ_WRITE)
        reply_add_event(clock, EVENT_PROTECT, &protection, sizeof protection);
    return from;
}

static void send_image(const ImageRequest *request)
{
    ImageProgress progress = {0};
    reply_add(&progress, sizeof progress);
    Int pagemap = host_syscall(__NR_open, (UWord) "/proc/self/pagemap", VKI_O_RDONLY, 0, 0);
    Int count;
    const Addr *starts = guest_segments(&count);
    for (Int i = 0; i < count && !progress.next; i++) {
        const NSegment *segment = VG_(am_find_nsegment)(starts[i]);
        if (segment->end < request->first || (starts[i] >= TOOL_START && starts[i] < TOOL_END))
            continue;
        Addr reached = describe_segment(request, pagemap, segment);
        if (reply_size() >= request->enough)
            progress.next = reached;
    }
    VG_(close)(pagemap);
    reply_send(&progress, sizeof progress);
}

static Bool answer(const Header *header, const void *payload, Int fd UNUSED)
{
    if (header->kind == REDUCE_IMAGE)
        send_image(payload);
    else if (header->kind == REDUCE_HASH)
        control_reply(&(Check){guest_hash(threads_find(guest_thread))}, sizeof(Check));
    else
        return False;
    return True;
}

const Pass image_pass = {.answer = answer};
