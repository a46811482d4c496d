/* The files through which Python plans a run and learns from it. Neither outlives the run.

   The folder has one `plan`. Each process that starts a thread, or waits without a time limit,
   adds a `Report` named PID.N, which it keeps up to date through a shared mapping. */
#ifndef BACKSLICE_CHAOS_WIRE_H
#define BACKSLICE_CHAOS_WIRE_H

#include "pub_tool_basics.h"

enum ChaosLimits { MAX_ORDERS = 64, MAX_WAITERS = 2048, MAX_SITES = 262144, MAX_PAIRS = 65536 };

/* Hold a thread before `second`, until another has run `first` on the same memory. */
typedef struct {
    ULong first; /* the keys of two sites. With 0 here, the hold lasts as long as it can */
    ULong second;
    ULong skip;     /* executions of `second` to let pass */
    ULong attempts; /* how many of the following ones to hold */
} Order;

/* The orders follow it, the most important first. `Plan` in plan_protocol.py explains each field. */
typedef struct {
    ULong perturb;
    ULong seed;
    ULong rarity;
    ULong unshared_rarity;
    ULong start_rarity;
    ULong threads_per_rarity;
    ULong exit_rarity;
    ULong turn;
    ULong clock_per_block_of_turn;
    ULong horizon;
    ULong shortest_magnitude;
    ULong exit_length;
    ULong turn_cost;
    ULong free_holds;
    ULong instructions_per_hold;
    ULong patience;
    ULong grace;
    ULong nap;
    ULong runtimes[32]; /* strings, of which the last is empty */
    ULong loaders[8];
    ULong orders;
} Plan;

typedef struct {
    ULong handled_signals; /* bit N-1 for signal N */
    ULong waiters;         /* how much of each table is in use */
    ULong sites;
    ULong pairs;
} ReportHeader;

/* A thread, and the futex call with no time limit that it is in. */
typedef struct {
    ULong system_id; /* 0 for an unused entry */
    ULong serial;    /* differs for each wait */
    ULong address;   /* 0 unless it waits */
    ULong operation;
    ULong value;
} Waiter;

/* The last time that an order was brought about. */
typedef struct {
    ULong held_thread; /* 0 if it never was */
    ULong other_thread;
    ULong clock;         /* not long before */
    ULong held_path[12]; /* the site's address, then those of the calls that led there, or 0 */
    ULong other_path[12];
} Forced;

enum SiteFlags {
    SITE_WRITES = 1,
    SITE_ATOMIC = 2,
    SITE_IN_RUNTIME = 4,
    SITE_GLOBAL = 8, /* it names one of the program's variables */
    SITE_SHARED = 16 /* it is in a pair */
};

/* A place that accesses memory. See sites.h. */
typedef struct {
    ULong key;     /* the same in every run */
    ULong address; /* in the program's own code */
    ULong flags;
    ULong count;
    ULong next_draw; /* the count at which it may hold its thread again */
    ULong first_of;  /* a bit for each order */
    ULong second_of;
} Site;

/* Two threads ran these sites on the same memory, at least one wrote, and they had no mutex in
   common. */
typedef struct {
    ULong earlier; /* indexes of sites */
    ULong later;
    ULong adjacent; /* no conflicting access came between them */
} Pair;

typedef struct {
    ReportHeader header;
    Forced forced[MAX_ORDERS];
    Waiter waiters[MAX_WAITERS];
    Site sites[MAX_SITES];
    Pair pairs[MAX_PAIRS];
} Report;

#endif
