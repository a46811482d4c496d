/* The shapes of the four cases in chapter 3.3.5 of Khoo's thesis, in a made-up server.
 * Inference warns at each marked line. Only with -DBUG can any of them happen. */
#include <backslice/mix.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef BUG
#define CHOOSE(right, wrong) wrong
#else
#define CHOOSE(right, wrong) right
#endif

struct address { int family; };

static void release(void *_Nonnull block) MIX(typed) { free(block); }

/* 1: the null is stored after the use, and a test guards the use. */
void drop_peer(struct address **peer) MIX(symbolic)
{
    if (CHOOSE(*peer != NULL, 1)) {
        release(*peer); /* @cleared */
        *peer = NULL;
    }
}

void hang_up(void) MIX(symbolic)
{
    struct address *peer = malloc(sizeof *peer);
    drop_peer(&peer);
    drop_peer(&peer);
}

/* 2: a typed function may return null, and another has one type for all its calls. */
static const char *next_name(FILE *folder) MIX(typed)
{
    static char name[64];
    if (fscanf(folder, "%63s", name) != 1)
        return NULL;
    return name;
}

static int initial(const char *text) MIX(typed) { return text[0]; } /* @listed */

int list_one(FILE *folder) MIX(symbolic)
{
    const char *name = next_name(folder);
    return CHOOSE(name != NULL, 1) ? initial(name) : initial("none");
}

/* 3: two nulls, both overwritten on every path that returns. */
static void give_up(const char *why) { puts(why); CHOOSE(exit(1), (void)0); }

static void forget(struct address **address)
{
    if (*address)
        free(*address);
    *address = NULL;
}

static void resolve(struct address **address, int family)
{
    forget(address);
    if (family == 4 || family == 6)
        *address = malloc(sizeof **address);
    else
        give_up("unknown family");
}

void listen_once(int family)
{
    struct address *address;
    MIX(symbolic) {
        address = NULL;
        resolve(&address, family);
    }
    release(address); /* @resolved */
}

/* 4: a typed block stands for a call through a pointer, whose target is not known. */
static void say_goodbye(void) { puts("bye"); }
static void say_nothing(void) {}
static void (*at_exit)(void) = say_nothing;

void be_polite(void) { at_exit = say_goodbye; }

static void leave(int status)
{
    MIX(typed) { at_exit(); }
    if (CHOOSE(1, status > 1))
        exit(status);
}

int greet(void) MIX(symbolic)
{
    const char *banner = getenv("BANNER");
    if (!banner)
        leave(1);
    return banner[0]; /* @left */
}
