/* Serves one client after another. */
#include <unistd.h>

#include "sockets.h"

int main(void)
{
    for (int listener = listen_on_loopback();;) {
        int client = accept(listener, NULL, NULL);
        while (answer(client))
            continue;
        close(client);
    }
}
