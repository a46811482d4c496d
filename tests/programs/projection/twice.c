/* A message is freed by the queue that drops it, and again by the log that kept its address. */
#include "twice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int dropped; /* @dropped */
static struct message *last_logged;

static struct message *make_message(const char *text, int priority)
{
    struct message *message = malloc(sizeof *message); /* @allocation */
    if (message == NULL)
        exit(1);
    snprintf(message->text, sizeof message->text, "%s", text);
    message->priority = priority;
    return message;
}

static void release(struct message *message)
{
    free(message); /* @free */
}

static void log_message(struct message *message)
{
    printf("log: %s\n", message->text);
    last_logged = message; /* @kept */
}

static void deliver(struct message *message)
{
    int length = (int)strlen(message->text); /* @length */
    if (message->priority < URGENT) {        /* @guard */
        dropped++;                           /* @count */
        release(message);                    /* @first */
    } else {                                 /* @else */
        printf("sent %d bytes\n", length);   /* @sent */
    }
    fflush(stdout); /* @flush */
}

static void close_log(void)
{
    printf("%d dropped\n", dropped);
    if (last_logged != NULL)
        release(last_logged); /* @second */
}

int main(int argc, char **argv)
{
    const char *text = argc > 1 ? argv[1] : "hello"; /* @text */
    for (int priority = 2; priority > 0; priority--) { /* @loop */
        struct message *message = make_message(text, priority);
        log_message(message);
        deliver(message); /* @deliver */
    }
    close_log(); /* @close */
    return 0;
}
