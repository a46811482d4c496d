/* Requests of 16 bytes on a loopback port, which is printed. */
#include <netinet/in.h>

#include "requests.h"

static int listen_on_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    bind(listener, (struct sockaddr *)&address, size);
    listen(listener, 8);
    getsockname(listener, (struct sockaddr *)&address, &size);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return listener;
}

static int answer(int client)
{
    char request[17] = {0}, reply[32];
    return recv(client, request, 16, MSG_WAITALL) == 16 &&
           send(client, reply, serve(request, reply), 0) > 0;
}
