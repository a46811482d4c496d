/* Passes its input on to the kernel in several ways, without ever loading it. */
#include "report.h"
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/xattr.h>

char for_write[100000], for_writev[60000], for_sendmsg[1000], for_access[20], for_setxattr[6000];

#define FILL(buffer, size) CHECK(read(STDIN_FILENO, buffer, size) == size)

int main(void)
{
    FILL(for_write, sizeof for_write);
    FILL(for_writev, sizeof for_writev);
    FILL(for_sendmsg, sizeof for_sendmsg);
    FILL(for_access, sizeof for_access - 1);
    FILL(for_setxattr, sizeof for_setxattr);

    CHECK(write(STDOUT_FILENO, for_write, sizeof for_write) > 0);
    struct iovec halves[] = {{for_writev, 30000}, {for_writev + 30000, 30000}};
    CHECK(writev(STDOUT_FILENO, halves, 2) > 0);
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    struct iovec part = {for_sendmsg, sizeof for_sendmsg};
    CHECK(sendmsg(pair[0], &(struct msghdr){.msg_iov = &part, .msg_iovlen = 1}, 0) > 0);
    struct sockaddr_storage name; /* The kernel changes this length, which is no damage. */
    socklen_t length = sizeof name;
    CHECK(getsockname(pair[0], (struct sockaddr *)&name, &length) == 0 && length < sizeof name);
    CHECK(access(for_access, F_OK) < 0);
    CHECK(setxattr("absent", "user.text", for_setxattr, sizeof for_setxattr, 0) < 0);
}
