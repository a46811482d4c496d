/* What a child of vfork does to memory stays for its parent. */
#include "probe.h"

static int global, wires[2];
static char *kept, received[8];

static void *receive(void *unused)
{
    CHECK(read(wires[0], received, sizeof received - 1) > 0);
    return NULL;
}

int main(void)
{
    pthread_t reader;
    CHECK(pipe(wires) == 0 && pthread_create(&reader, NULL, receive, NULL) == 0);
    usleep(20000);

    volatile int error = 0;
    pid_t child = vfork();
    if (!child) {
        execl("/absent", "absent", NULL);
        error = errno;
        for (int i = 0; i < 8; i++) /* so that the heap grows */
            kept = strcpy(malloc(100000), "from the heap");
        CHECK(write(wires[1], "piped", 5) == 5); /* The parent's thread takes it meanwhile. */
        usleep(20000);
        _exit(3);
    }
    say("error %d, %s", error, kept);
    pthread_join(reader, NULL);
    say("%s, status %#x", received, status_of(child));
    free(kept);

    if (!(child = vfork())) {
        global = 42;
        kept = strcpy(malloc(1 << 20), "from a mapping");
        execl("/bin/true", "true", NULL);
    }
    say("global %d, %s, status %#x", global, kept, status_of(child));
    free(kept);
}
