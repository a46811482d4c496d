/* The calls that can read or write a process's memory from outside: see record/mailbox.h. */
#include "overrides/overrides.h"
#include "record/descriptors.h"
#include "record/limits.h"
#include "record/mailbox.h"
#include "record/mappings.h"
#include "record/syscalls.h"
#include "shared/calls.h"

static Bool is_own(Int id) { return host_syscall(__NR_tgkill, VG_(getpid)(), id, 0, 0) == 0; }

typedef struct {
    const struct vki_iovec *start, *end;
} Parts;

/* None, if the kernel will refuse the list. */
static Parts parts_of(Addr list, UWord count)
{
    enum { MOST_PARTS = 1024 };
    const struct vki_iovec *start = (const void *)list;
    return (Parts){start, start + (count <= MOST_PARTS && can_read(list, count * sizeof *start) ? count : 0)};
}

static SizeT size_to_write(const Call *call)
{
    if (call->number == __NR_write || call->number == __NR_pwrite64)
        return call->arg[2];
    SizeT size = 0;
    for (Parts parts = parts_of(call->arg[1], call->arg[2]); parts.start < parts.end; parts.start++)
        size += parts.start->iov_len;
    return size;
}

/* Only a process itself can open its guards. */
static void explain_failure(Int id, Addr address)
{
    if (mailbox_is_guarded(id, address))
        limit_met(LIMIT_GUARDED_MEMORY, id);
}

static void write_to_file(Call *call)
{
    Int fd = call->arg[0], owner = descriptors_memory_owner(fd);
    call_core(call);
    if (!owner || call->status->stage == CALL_COMPLETE)
        return;
    Bool has_offset = call->number != __NR_write && call->number != __NR_writev && (Long)call->arg[3] != -1;
    Addr address = has_offset ? call->arg[3] : (Addr)VG_(lseek)(fd, 0, VKI_SEEK_CUR);
    if (is_own(owner)) {
        shared_will_use(call->tid, address, size_to_write(call));
        call_finish(call, call_kernel(call));
        if (call_result(call) > 0)
            mappings_forced_write(address, call_result(call));
        return;
    }
    Peer peer = mailbox_hold(owner, fd);
    call_finish(call, call_kernel(call));
    SizeT done = call_result(call) > 0 ? call_result(call) : 0;
    mailbox_post(&peer, address, done);
    mailbox_release(&peer);
    if (done < size_to_write(call))
        explain_failure(owner, address + done);
}

static void copy_between_processes(Call *call)
{
    call_core(call);
    Int id = call->arg[0];
    Bool is_to_itself = is_own(id), writes = call->number == __NR_process_vm_writev;
    Parts parts = parts_of(call->arg[3], call->arg[4]);
    for (const struct vki_iovec *part = parts.start; is_to_itself && part < parts.end; part++)
        shared_will_use(call->tid, (Addr)part->iov_base, part->iov_len);
    Peer peer = writes && !is_to_itself ? mailbox_hold(id, -1) : (Peer){.memory = -1, .lock = -1};
    call_finish(call, call_kernel(call));
    SizeT left = call_result(call) > 0 ? call_result(call) : 0;
    for (const struct vki_iovec *part = parts.start; part < parts.end; part++) {
        SizeT size = min_of(left, part->iov_len);
        left -= size;
        if (writes && is_to_itself && size)
            syscalls_wrote(call->tid, (Addr)part->iov_base, size);
        mailbox_post(&peer, (Addr)part->iov_base, size);
        if (size < part->iov_len) {
            if (!is_to_itself)
                explain_failure(id, (Addr)part->iov_base + size);
            break;
        }
    }
    mailbox_release(&peer);
}

const Override poke_overrides[] = {
    {__NR_write, write_to_file, NULL},
    {__NR_writev, write_to_file, NULL},
    {__NR_pwrite64, write_to_file, NULL},
    {__NR_pwritev, write_to_file, NULL},
    {__NR_pwritev2, write_to_file, NULL},
    {__NR_process_vm_readv, copy_between_processes, NULL},
    {__NR_process_vm_writev, copy_between_processes, NULL},
    {0},
};
