/* As server.c, but it waits for all its clients at once. */
#include <sys/epoll.h>
#include <unistd.h>

#include "sockets.h"

static void watch(int poller, int descriptor)
{
    epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){EPOLLIN, {.fd = descriptor}});
}

int main(void)
{
    int listener = listen_on_loopback(), poller = epoll_create1(0);
    watch(poller, listener);
    for (struct epoll_event ready; epoll_wait(poller, &ready, 1, -1) == 1;) {
        if (ready.data.fd == listener)
            watch(poller, accept(listener, NULL, NULL));
        else if (!answer(ready.data.fd))
            close(ready.data.fd);
    }
}
