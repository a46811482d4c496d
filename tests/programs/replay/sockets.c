/* Talks to itself over loopback TCP, and passes itself a descriptor over a Unix socket. */
#include "report.h"
#include <arpa/inet.h>
#include <sys/socket.h>

static void over_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in peer = {0};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (void *)&address, &size) == 0);
    CHECK(connect(client, (void *)&address, size) == 0);
    int server = accept(listener, (void *)&peer, &size);
    char text[8] = "";
    CHECK(send(client, "ping", 4, 0) == 4 && recv(server, text, 4, MSG_WAITALL) == 4);
    say("%s from %s", text, inet_ntoa(peer.sin_addr));
}

static void pass_descriptor(void)
{
    int pair[2], ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0 && pipe(ends) == 0);
    char text[8] = "too long";
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct iovec part = {text, 8};
    struct msghdr message = {NULL, 0, &part, 1, control, sizeof control, 0};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    *(int *)CMSG_DATA(rights) = ends[0];
    CHECK(sendmsg(pair[0], &message, 0) == 8);

    memset(control, 0, sizeof control);
    memset(text, 0, sizeof text);
    part.iov_len = 3;
    CHECK(recvmsg(pair[1], &message, 0) == 3);
    say("%s, truncated %d", text, !!(message.msg_flags & MSG_TRUNC));
    CHECK(write(ends[1], "passed", 6) == 6 && read(*(int *)CMSG_DATA(rights), text, 6) == 6);
    say("%s", text);
}

int main(void)
{
    over_loopback();
    pass_descriptor();
}
