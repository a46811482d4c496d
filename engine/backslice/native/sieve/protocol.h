/* How Python drives the sieve: a bare process that runs a program's memory on the processor itself,
   again and again, each time with its code changed a little. Nothing here is stored.

   Descriptor 0 is a socket, whose messages are framed as the tool's are. Descriptor 1 is the image:
   a file that starts with a Setup. A field marked "place" is an offset in that file. */
#ifndef BACKSLICE_SIEVE_PROTOCOL_H
#define BACKSLICE_SIEVE_PROTOCOL_H

typedef unsigned long long ULong;

enum SieveLimits {
    TICK_MICROSECONDS = 250,
    MOST_PATCHES = 2,
    PATCH_BYTES = 64,
    MOST_BATCH = 256,
    MOST_WATCHED = 65536,
    MOST_DIRTY_PAGES = 16384
};

typedef struct {
    ULong regions; /* place of Region..., in order of address */
    ULong region_count;
    ULong queues; /* place of Queue... */
    ULong queue_count;
    ULong registers[18]; /* in the order of a signal's context */
    ULong fs_base;
    ULong floats; /* place of an `fxsave` area, and then the upper halves of the vectors */
    ULong heap_end;
    ULong arena; /* where anonymous mappings go */
    ULong arena_end;
    ULong most_output; /* of each stream */
} Setup;

typedef struct {
    ULong start;
    ULong end;
    ULong protection;
    ULong contents; /* place, or 0 for zeros */
} Region;

/* The recorded answers to one system call, on one descriptor if it takes one. */
typedef struct {
    ULong number;
    ULong descriptor; /* or all ones */
    ULong answers;    /* place of Answer...; the last is given again and again */
    ULong count;
} Queue;

typedef struct {
    ULong result;
    ULong argument; /* the one that points to where the data goes */
    ULong data;     /* place */
    ULong size;
    ULong is_new_file; /* the result is the descriptor of an empty file */
} Answer;

/* A request is some of these, and its reply has a Sieved for each. */
typedef struct {
    ULong ticks; /* of processor time, after which it counts as endless */
    ULong pages; /* that it may be the first to write */
    ULong trap;  /* an instruction, or 0. The first `skip` arrivals go on at `passed`... */
    ULong passed;
    ULong skip;
    ULong altered; /* ...and the next `count` here */
    ULong count;
    ULong input; /* place of what `read` gives on `input_descriptor`, or 0 for the recorded */
    ULong input_size;
    ULong input_descriptor;
    ULong watched; /* place of instructions' addresses, in order */
    ULong watched_count;
    ULong addresses[2]; /* of the patches */
    ULong sizes[2];
    ULong code[16];
} Trial;

enum SievedEnding {
    SIEVED_EXIT = 1,
    SIEVED_SIGNAL = 2,
    SIEVED_ENDLESS = 3,
    SIEVED_MEMORY = 4,
    SIEVED_OUTPUT = 5
};

/* After it comes what it wrote to each stream, and a byte for each watched instruction: whether
   that ran. */
typedef struct {
    ULong ending;
    ULong code; /* the exit status, or the signal */
    ULong pc;
    ULong ticks;
    ULong pages;
    ULong sizes[2];
    ULong watched_count;
} Sieved;

#endif
