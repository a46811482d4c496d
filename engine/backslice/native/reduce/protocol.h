/* The requests with which Python makes shorter recordings. It reads them from here. */
#ifndef BACKSLICE_REDUCE_PROTOCOL_H
#define BACKSLICE_REDUCE_PROTOCOL_H

#include "pub_tool_basics.h"

enum ReduceRequest {
    /* ImageRequest; ImageProgress, then events that build the next part of the address space */
    REDUCE_IMAGE = 500,
    REDUCE_HASH = 501,         /* nothing; the running thread's Check */
    REDUCE_TRACK_WRITES = 502, /* nothing; nothing. Forgets those tracked so far */
    REDUCE_TAKE_WRITES = 503,  /* ImageRequest; events that repeat them. Ends the tracking */
    REDUCE_TRACK_CALLS = 504,
    REDUCE_TAKE_CALLS = 505 /* nothing; an IndexedCall for each system call. Ends the tracking */
};

typedef struct {
    ULong clock; /* to stamp the events with */
    ULong first; /* the address to start from */
    ULong enough; /* the bytes after which a reply ends */
} ImageRequest;

typedef struct {
    ULong next; /* the address to go on from, or 0 when the image is whole */
} ImageProgress;

typedef struct {
    ULong clock;
    ULong offset;  /* in the log, of the first event that has this clock */
    ULong context; /* a hash of the call's number and address, and of the stack of calls */
    ULong number;
    ULong descriptor; /* its first argument */
    ULong result;     /* all ones if it never returned */
    ULong made[2];    /* 1 more than each descriptor that it made */
} IndexedCall;

#endif
