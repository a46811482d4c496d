/* An epoll server on loopback. It prints its port, answers each number with its double, and crashes
   on a negative one. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

static int factor = 2;

static int *factor_for(int number)
{
    if (number < 0) { /* @guard */
        return NULL;  /* @origin */
    }
    return &factor;
}

static void serve(int client)
{
    char request[32] = {0};
    if (read(client, request, sizeof request - 1) <= 0) {
        close(client);
        return;
    }
    int number = atoi(request);
    int *scale = factor_for(number);          /* @before */
    dprintf(client, "%d\n", number * *scale); /* @crash */
    if (number < 0)
        exit(0);
}

static void watch(int poller, int descriptor)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = descriptor};
    epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event);
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), poller = epoll_create1(0);
    if (bind(listener, &address, size) || listen(listener, 64))
        return 1;
    getsockname(listener, &address, &size);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    watch(poller, listener);
    struct epoll_event ready[16];
    for (int count; (count = epoll_wait(poller, ready, 16, 60000)) > 0;)
        for (int i = 0; i < count; i++) {
            if (ready[i].data.fd == listener)
                watch(poller, accept4(listener, NULL, NULL, SOCK_NONBLOCK));
            else
                serve(ready[i].data.fd);
        }
    return 1;
}
