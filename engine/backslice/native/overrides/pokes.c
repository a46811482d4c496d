/* The calls that can write to a process's memory from outside: see record/mailbox.h. */
#include "overrides/overrides.h"
#include "record/descriptors.h"
#include "record/mailbox.h"
#include "record/mappings.h"
#include "record/syscalls.h"

static Bool is_own(Int id) { return host_syscall(__NR_tgkill, VG_(getpid)(), id, 0, 0) == 0; }

static void write_to_file(Call *call)
{
    Int fd = call->arg[0], owner = descriptors_memory_owner(fd);
    call_core(call);
    if (!owner || call->status->stage == CALL_COMPLETE)
        return;
    Bool has_offset = call->number != __NR_write && call->number != __NR_writev && (Long)call->arg[3] != -1;
    Addr address = has_offset ? call->arg[3] : (Addr)VG_(lseek)(fd, 0, VKI_SEEK_CUR);
    if (is_own(owner)) {
        call_finish(call, call_kernel(call));
        if (call_result(call) > 0)
            mappings_forced_write(address, call_result(call));
        return;
    }
    Peer peer = mailbox_hold(owner, fd);
    call_finish(call, call_kernel(call));
    if (call_result(call) > 0)
        mailbox_post(&peer, address, call_result(call));
    mailbox_release(&peer);
}

static void write_to_process(Call *call)
{
    call_core(call);
    Bool is_to_itself = is_own(call->arg[0]);
    Peer peer = is_to_itself ? (Peer){0} : mailbox_hold(call->arg[0], -1);
    call_finish(call, call_kernel(call));
    const struct vki_iovec *part = (const struct vki_iovec *)call->arg[3];
    for (Long left = call_result(call), size; left > 0; left -= size, part++) {
        size = min_of(left, part->iov_len);
        if (is_to_itself)
            syscalls_wrote(call->tid, (Addr)part->iov_base, size);
        else
            mailbox_post(&peer, (Addr)part->iov_base, size);
    }
    if (!is_to_itself)
        mailbox_release(&peer);
}

const Override poke_overrides[] = {
    {__NR_write, write_to_file, NULL},
    {__NR_writev, write_to_file, NULL},
    {__NR_pwrite64, write_to_file, NULL},
    {__NR_pwritev, write_to_file, NULL},
    {__NR_pwritev2, write_to_file, NULL},
    {__NR_process_vm_writev, write_to_process, NULL},
    {0},
};
