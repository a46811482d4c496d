#include "replay/threads.h"

typedef struct Thread {
    struct Thread *next; /* this and the key are the hash table's */
    UWord number;
    GuestState state;
} Thread;

static VgHashTable *threads;

GuestState *threads_find(UInt number)
{
    Thread *thread = threads ? VG_(HT_lookup)(threads, number) : NULL;
    return thread ? &thread->state : NULL;
}

Bool threads_start(UInt number)
{
    if (threads_find(number))
        return False;
    if (!threads)
        threads = VG_(HT_construct)("threads");
    Thread *thread = VG_(calloc)("thread", 1, sizeof *thread);
    thread->number = number;
    LibVEX_GuestAMD64_initialise(&thread->state);
    VG_(HT_add_node)(threads, thread);
    return True;
}

void threads_exit(UInt number) { VG_(free)(VG_(HT_remove)(threads, number)); }
