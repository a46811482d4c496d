/* Serves requests of 16 bytes on a loopback port, which it prints, to one client after another. */
#include <netinet/in.h>
#include <unistd.h>

#include "requests.h"

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    bind(listener, (struct sockaddr *)&address, size);
    listen(listener, 8);
    getsockname(listener, (struct sockaddr *)&address, &size);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    for (;;) {
        int client = accept(listener, NULL, NULL);
        char request[17] = {0}, reply[32];
        while (recv(client, request, 16, MSG_WAITALL) == 16)
            send(client, reply, serve(request, reply), 0);
        close(client);
    }
}
