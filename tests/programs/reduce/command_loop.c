/* Serves requests of 16 bytes from stdin, one for each read. */
#include <unistd.h>

#include "requests.h"

int main(void)
{
    char request[17] = {0}, reply[32];
    while (read(0, request, 16) == 16)
        write(1, reply, serve(request, reply));
    return 0;
}
