#include "control.h"

#include "clock.h"
#include "guest.h"
#include "stops/hits.h"
#include "stops/probes.h"
#include "stops/step.h"
#include "stops/watch.h"

Run control_run;
Stopped control_report;

static Int socket_fd = -1;
static Bool resumed;

enum { MSG_NO_SIGPIPE = 0x4000 };

void control_open(Int fd)
{
    control_close();
    socket_fd = VG_(safe_fd)(fd);
}

void control_close(void)
{
    if (socket_fd >= 0)
        VG_(close)(socket_fd);
    socket_fd = -1;
}

static void leave_with_owner(void) { host_syscall(__NR_kill, VG_(getpid)(), VKI_SIGKILL, 0, 0); }

static void send_all(const void *data, SizeT size)
{
    for (SizeT done = 0; done < size;) {
        Long sent = host_syscall(__NR_sendto, socket_fd, (UWord)data + done, size - done,
                                 MSG_NO_SIGPIPE);
        if (sent > 0)
            done += sent;
        else if (sent != -VKI_EINTR)
            leave_with_owner();
    }
}

static void receive_all(void *data, SizeT size, Int *fd)
{
    for (SizeT done = 0; done < size;) {
        struct {
            struct vki_cmsghdr header;
            Int fd;
        } passed = {0};
        struct vki_iovec part = {(UChar *)data + done, size - done};
        struct vki_msghdr message = {
            .msg_iov = &part, .msg_iovlen = 1, .msg_control = &passed, .msg_controllen = sizeof passed};
        Long received = host_syscall(__NR_recvmsg, socket_fd, (UWord)&message, 0, 0);
        if (received > 0)
            done += received;
        else if (received != -VKI_EINTR)
            leave_with_owner();
        if (passed.header.cmsg_len)
            *fd = passed.fd;
    }
}

static void send_header(SizeT size)
{
    Header header = {0, size};
    send_all(&header, sizeof header);
}

void control_reply(const void *payload, SizeT size)
{
    send_header(size);
    send_all(payload, size);
}

void control_request_stop(enum StopReason reason)
{
    if (!control_report.reason)
        control_report.reason = reason;
}

static void look_at_next_instruction(const GuestState *state)
{
    step_visit_instruction(state);
    probes_visit_instruction(state);
}

Bool control_should_stop(const GuestState *state)
{
    Bool at_limit = clock_now >= control_run.until;
    Bool found = control_report.reason == STOP_HITS || control_report.reason == STOP_STEP;
    /* The next run starts after this instruction, so a breakpoint on it must be seen now. */
    if (at_limit ? control_run.flags & RUN_INCLUSIVE : found)
        look_at_next_instruction(state);
    if (at_limit)
        control_request_stop(STOP_LIMIT);
    return control_report.reason != 0;
}

static void report_stop(const GuestState *state)
{
    control_report.clock = clock_now;
    control_report.thread = guest_thread;
    step_end(state, &control_report);
    SizeT size;
    const void *hits = hits_take(&size);
    send_header(sizeof control_report + size);
    send_all(&control_report, sizeof control_report);
    send_all(hits, size);
    control_report.reason = 0;
}

void control_resume(void) { resumed = True; }

void control_stop(const GuestState *state, RequestHandler handler)
{
    report_stop(state);
    control_serve(handler);
}

void control_serve(RequestHandler handler)
{
    resumed = False;
    for (Header header = {0}; header.kind != REQUEST_RUN && !resumed;) {
        Int fd = -1;
        receive_all(&header, sizeof header, &fd);
        void *payload = VG_(malloc)("request", header.size + 1);
        receive_all(payload, header.size, &fd);
        if (header.kind == REQUEST_PROBES) {
            probes_replace(payload, header.size);
        } else if (header.kind == REQUEST_RUN) {
            control_run = *(Run *)payload;
            step_begin((const AddressRange *)((Run *)payload + 1));
            watch_prepare();
        } else {
            tl_assert(handler);
            handler(&header, payload, fd);
        }
        VG_(free)(payload);
    }
}
