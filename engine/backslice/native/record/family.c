#include "record/family.h"

enum { UNIX_STREAM = 1, SIGNAL_DRIVEN = 020000 };
enum { PEEK = 0x2, DO_NOT_WAIT = 0x40, NO_SIGPIPE = 0x4000 };

typedef struct {
    struct vki_cmsghdr header;
    Int fd[2];
} Passed;

static Int family = -1;
static ULong own_segment;

void family_join(Int socket, ULong segment)
{
    family = VG_(safe_fd)(socket);
    own_segment = segment;
}

void family_leave(void)
{
    VG_(close)(family);
    family = -1;
}

Int family_socket(void) { return family; }

/* With `passed`, descriptors go with the first bytes. */
static Bool transfer(UWord call, Int socket, void *data, SizeT size, Passed *passed)
{
    for (SizeT done = 0; done < size;) {
        struct vki_iovec part = {(UChar *)data + done, size - done};
        struct vki_msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
        if (passed && !done) {
            message.msg_control = passed;
            message.msg_controllen = sizeof *passed;
        }
        Long moved = host_syscall(call, socket, (UWord)&message, NO_SIGPIPE, 0);
        if (moved > 0)
            done += moved;
        else if (moved != -VKI_EINTR)
            return False;
    }
    return True;
}

static void die_if_hung_up(Int socket)
{
    HChar byte;
    if (host_syscall(__NR_recvfrom, socket, (UWord)&byte, 1, PEEK | DO_NOT_WAIT) != -VKI_EAGAIN)
        host_syscall(__NR_kill, VG_(getpid)(), VKI_SIGKILL, 0, 0);
}

/* Python says nothing more, so the socket is next readable when it hangs up or dies. */
static void die_with_owner(Int control)
{
    host_syscall(__NR_fcntl, control, VKI_F_SETOWN, VG_(getpid)(), 0);
    host_syscall(__NR_fcntl, control, VKI_F_SETSIG, VKI_SIGKILL, 0);
    host_syscall(__NR_fcntl, control, VKI_F_SETFL, SIGNAL_DRIVEN, 0);
    die_if_hung_up(control);
}

static Bool receive_welcome(Admission *admission)
{
    Welcome welcome;
    Passed passed = {.fd = {-1, -1}};
    Bool welcomed = transfer(__NR_recvmsg, admission->control, &welcome, sizeof welcome, &passed);
    if (welcomed && passed.fd[1] >= 0) {
        HChar *words = VG_(malloc)("welcome", welcome.size + 1);
        *admission = (Admission){admission->control, passed.fd[0], passed.fd[1],
                                 welcome.segment,    words,        welcome.size};
        if (transfer(__NR_recvmsg, admission->control, words, welcome.size, NULL))
            return True;
        VG_(free)(words);
    }
    VG_(close)(passed.fd[0]);
    VG_(close)(passed.fd[1]);
    return False;
}

Bool family_arrive(Arrival *arrival, const HChar *words, Admission *admission)
{
    Int ends[2];
    if (host_syscall(__NR_socketpair, VKI_AF_UNIX, UNIX_STREAM, 0, (UWord)ends) < 0)
        return False;
    arrival->segment = own_segment;
    arrival->pid = VG_(getpid)();
    Passed passed = {{sizeof passed.header + sizeof(Int), VKI_SOL_SOCKET, VKI_SCM_RIGHTS}, {ends[1]}};
    Bool announced = transfer(__NR_sendmsg, family, arrival, sizeof *arrival, &passed);
    VG_(close)(ends[1]);
    admission->control = ends[0];
    if (!announced || !transfer(__NR_sendmsg, ends[0], (void *)(Addr)words, arrival->size, NULL) ||
        !receive_welcome(admission)) {
        VG_(close)(ends[0]);
        die_if_hung_up(family);
        return False;
    }
    if (arrival->kind == ARRIVAL_FORK)
        own_segment = admission->segment;
    die_with_owner(ends[0]);
    return True;
}
