"""What to tell the user when the program does something that a recording cannot follow."""

from backslice.format.layout import C

_TEXTS = {
    C.LIMIT_UNKNOWN_CALL: (
        "Valgrind does not support system call {detail}, so it failed with ENOSYS. If the "
        "program needs it, use a newer Valgrind."
    ),
    C.LIMIT_IO_URING: (
        "io_uring cannot be recorded, so the program was told that the kernel has none "
        "(ENOSYS). If it has no fallback, make it use epoll or plain reads."
    ),
    C.LIMIT_AIO: (
        "The kernel's asynchronous I/O cannot be recorded, so `io_setup` failed with ENOSYS. "
        "If the program has no fallback, make it use plain reads and writes."
    ),
    C.LIMIT_USERFAULTFD: (
        "userfaultfd cannot be recorded, so it failed with ENOSYS. Make the program do without."
    ),
    C.LIMIT_PTRACE: (
        "ptrace cannot be recorded, so it failed with EPERM. To debug a program that traces "
        "another, turn its tracing off, or leave it out with --skip."
    ),
    C.LIMIT_SECCOMP: (
        "A seccomp filter cannot be recorded if it has a listener or over 4,089 instructions, or "
        "is for threads of which one is in strict mode. So it failed with EINVAL, and does not "
        "confine the program. If the program insists, turn its sandbox off."
    ),
    C.LIMIT_USER_DISPATCH: (
        "PR_SET_SYSCALL_USER_DISPATCH cannot be recorded, so it failed with EINVAL. Make the "
        "program use a seccomp filter that traps those calls."
    ),
    C.LIMIT_CLONE: (
        "`clone` with the flags {detail:#x} makes neither a thread nor a separate process, which "
        "cannot be recorded, so it failed with EINVAL. Use `fork` or `pthread_create`."
    ),
    C.LIMIT_REQUEUE_PI: (
        "Moving a waiter to a priority-inheriting futex cannot be recorded, so it failed with "
        "ENOSYS. Use the C library's condition variables."
    ),
    C.LIMIT_TOOL_ADDRESS: (
        "The program asked for memory at {detail:#x} that the recorder itself uses, so that failed "
        "with ENOMEM. Let it choose another address."
    ),
    C.LIMIT_GROWS_DOWN: (
        "A mapping made with MAP_GROWSDOWN does not grow in a recording, so the access at "
        "{detail:#x} just below one faulted. Map all of it at once."
    ),
    C.LIMIT_DESCRIPTORS: (
        "The limit on open files cannot be raised to {detail} in a recording, so that failed with "
        "EPERM. Raise it beforehand, with `ulimit -n`."
    ),
    C.LIMIT_VFORK_MAPPING: (
        "A child of `vfork` mapped a file or moved a mapping, which its parent does not see in a "
        "recording. If it must, use `fork` and shared memory."
    ),
    C.LIMIT_WRITE_TO_PROCESS: (
        "The program wrote to the memory of process {detail}, which was stopped or could not be "
        "told: its replay may diverge if it uses those bytes. Pass them by a pipe or shared memory."
    ),
    C.LIMIT_GUARDED_MEMORY: (
        "The program could not reach shared memory or a large mapped file in process {detail}, "
        "because the recorder protects those to see them used. Let the program map that memory "
        "itself, or leave the other process out with --skip."
    ),
    C.LIMIT_TRAP_FLAG: (
        "The program set the processor's trap flag at {detail:#x}, which has no effect in a "
        "recording: it gets no SIGTRAP after each instruction. Record it without single-stepping."
    ),
    C.LIMIT_RESERVED_SIGNAL: (
        "The recorder itself uses SIGRTMAX, so handling or sending it failed with EINVAL. Make the "
        "program use another signal."
    ),
    C.LIMIT_VSYSCALL: (
        "The program called the obsolete vsyscall page, where its replay will diverge. Link it "
        "with a current C library."
    ),
    C.LIMIT_NO_AVX: (
        "This processor lacks AVX, which the native engine needs, so the program is emulated and "
        "runs several times slower. In a virtual machine, pass the host's processor through."
    ),
}


def describe_limit(kind: int, detail: int) -> str:
    return _TEXTS[kind].format(detail=detail)
