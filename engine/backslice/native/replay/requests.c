#include "replay/requests.h"

#include "guest.h"
#include "replay/passes.h"
#include "replay/reader.h"
#include "replay/threads.h"
#include "replay/unrecorded.h"
#include "replay/visited.h"

static void send_registers(const ThreadQuery *query)
{
    const GuestState *state = threads_find(query->thread);
    Registers registers;
    control_reply(&registers, state ? guest_registers(state, &registers) : 0);
}

static void send_memory(const Span *span)
{
    control_reply((const void *)span->address,
                  guest_known(span->address, span->size));
}

static void send_unrecorded(const Span *span)
{
    Span first = unrecorded_within(span->address, span->size);
    control_reply(&first, sizeof first);
}

static void send_visited(const AddressRange *ranges, SizeT count)
{
    const GuestState *state = threads_find(guest_thread);
    Bool any = False;
    for (const AddressRange *each = ranges; each < ranges + count && !any; each++)
        any = visited_any(*each) ||
              (state && each->start <= state->guest_RIP && state->guest_RIP < each->end);
    control_reply(&any, sizeof any);
}

/* The copy is Python's child, not ours, so that Python can reap it whichever of us ends first. */
static void fork_copy(Int socket)
{
    ThreadId tid = VG_(get_running_tid)();
    VG_(do_atfork_pre)(tid);
    Long pid = host_syscall(__NR_clone, VKI_CLONE_PARENT | VKI_SIGCHLD, 0, 0, 0);
    if (pid == 0) {
        VG_(do_atfork_child)(tid);
        control_open(socket);
        return;
    }
    VG_(do_atfork_parent)(tid);
    VG_(close)(socket);
    Forked forked = {pid > 0 ? pid : 0};
    control_reply(&forked, sizeof forked);
}

void requests_answer(const Header *header, const void *payload, Int fd)
{
    switch (header->kind) {
    case REQUEST_REGISTERS:
        send_registers(payload);
        break;
    case REQUEST_READ:
        send_memory(payload);
        break;
    case REQUEST_VISITED:
        send_visited(payload, header->size / sizeof(AddressRange));
        break;
    case REQUEST_UNRECORDED:
        send_unrecorded(payload);
        break;
    case REQUEST_FORK:
        fork_copy(fd);
        break;
    case REQUEST_READ_FROM:
        reader_open(fd);
        reader_seek(((const LogPosition *)payload)->offset);
        control_reply(NULL, 0);
        break;
    default:
        if (!passes_answer(header, payload, fd))
            VG_(tool_panic)("unknown request");
    }
}
