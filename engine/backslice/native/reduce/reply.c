#include "reduce/reply.h"

#include "buffer.h"
#include "control.h"
#include "guest.h"

enum { READ_WRITE = VKI_PROT_READ | VKI_PROT_WRITE };

static Buffer reply;

void *reply_add(const void *bytes, SizeT size) { return buffer_append(&reply, bytes, size); }

SizeT reply_size(void) { return reply.size; }

void reply_send(const void *head, SizeT head_size)
{
    copy_bytes(reply.data, head, head_size);
    control_reply(reply.data, reply.size);
    reply.size = 0;
}

void reply_add_event(ULong clock, enum EventKind kind, const void *payload, SizeT size)
{
    reply_add(&(Event){clock, kind, guest_thread, size}, sizeof(Event));
    reply_add(payload, size);
}

void reply_add_contents(ULong clock, enum WriteCause cause, Addr address, SizeT size, Bool writable)
{
    UInt protection = segment_protection(VG_(am_find_nsegment)(address));
    Addr page = VG_PGROUNDDN(address);
    SizeT pages = VG_PGROUNDUP(address + size) - page;
    writable |= (protection & VKI_PROT_WRITE) != 0;
    if (!(protection & VKI_PROT_READ))
        host_syscall(__NR_mprotect, page, pages, protection | VKI_PROT_READ, 0);
    if (!writable)
        reply_add_event(clock, EVENT_PROTECT, &(Protection){page, pages, READ_WRITE},
                        sizeof(Protection));
    for (SizeT done = 0; done < size; done += MAX_EVENT_BYTES) {
        SizeT part = min_of(size - done, MAX_EVENT_BYTES);
        reply_add(&(Event){clock, EVENT_MEMORY, guest_thread, sizeof(MemoryWrite) + part},
                  sizeof(Event));
        reply_add(&(MemoryWrite){address + done, cause}, sizeof(MemoryWrite));
        reply_add((const void *)(address + done), part);
    }
    if (!writable)
        reply_add_event(clock, EVENT_PROTECT, &(Protection){page, pages, protection},
                        sizeof(Protection));
}
