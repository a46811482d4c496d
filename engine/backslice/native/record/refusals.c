/* System calls whose effects cannot be recorded. They fail as on a kernel that lacks them, which
   programs are ready for. recording/messages.py turns the line in Valgrind's log into a warning. */
#include "core.h"

/* The core's wrapper that fails with ENOSYS. The pointers' types are private to it. */
extern void vgSysWrap_generic_sys_ni_syscall_before(ThreadId tid, void *layout, void *args,
                                                    void *status, UWord *flags);

/* The kernel fills an io_uring's buffers at moments of its own. */
void __wrap_vgSysWrap_linux_sys_io_uring_setup_before(ThreadId tid, void *layout, void *args,
                                                      void *status, UWord *flags)
{
    static Bool told;
    if (!told)
        VG_(umsg)("refused io_uring\n");
    told = True;
    vgSysWrap_generic_sys_ni_syscall_before(tid, layout, args, status, flags);
}
