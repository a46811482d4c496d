/* The calls that wait for descriptors write their answers into their arguments. */
#include "report.h"
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>

int main(void)
{
    int idle[2], ready[2], waiting;
    CHECK(pipe(idle) == 0 && pipe(ready) == 0 && write(ready[1], "abc", 3) == 3);

    fd_set set;
    FD_ZERO(&set);
    FD_SET(idle[0], &set);
    FD_SET(ready[0], &set);
    CHECK(select(ready[0] + 1, &set, NULL, NULL, NULL) == 1);
    say("select %d %d", FD_ISSET(idle[0], &set), FD_ISSET(ready[0], &set));
    struct timeval timeout = {0, 1000};
    CHECK(select(0, NULL, NULL, NULL, &timeout) == 0);
    say("time left %ld", timeout.tv_usec);

    struct pollfd polled[] = {{idle[0], POLLIN, -1}, {ready[0], POLLIN, -1}};
    CHECK(poll(polled, 2, -1) == 1);
    say("poll %d %d", polled[0].revents, polled[1].revents);

    int watcher = epoll_create1(0);
    struct epoll_event event = {0};
    epoll_ctl(watcher, EPOLL_CTL_ADD, ready[0], &(struct epoll_event){EPOLLIN, {.u64 = 77}});
    CHECK(epoll_wait(watcher, &event, 1, -1) == 1);
    CHECK(ioctl(ready[0], FIONREAD, &waiting) == 0);
    say("epoll %u %lu, %d waiting", event.events, event.data.u64, waiting);
}
