#include "detectors/groups.h"

#include "control.h"
#include "detectors/stacks.h"

enum {
    KEPT_OF_EACH = 1000,
    KEPT_OF_ALL = 50000,
    /* Recursion can give each hit a stack of its own. Past this many, stacks are cut short. */
    MANY_GROUPS = 5000,
    SHORT_DEPTH = 4
};

typedef struct Group {
    struct Group *next; /* this and the key are the hash table's */
    UWord key;
    Bool unsent;
    DetectHit last;
    Race race;
} Group;

static VgHashTable *groups;
static XArray *reply;
static ULong kept;

static void prepare(void)
{
    if (groups)
        return;
    groups = VG_(HT_construct)("groups");
    reply = VG_(newXA)(VG_(malloc), "hits", VG_(free), 1);
    VG_(addBytesToXA)(reply, &detect_status, sizeof detect_status);
}

static void add_to_reply(const Group *group)
{
    VG_(addBytesToXA)(reply, &group->last, sizeof group->last);
    VG_(addBytesToXA)(reply, &group->race, sizeof group->race);
}

void groups_add(DetectHit *hit, const Race *race, const Track *thread, Addr pc, UInt variant)
{
    prepare();
    UInt count = VG_(HT_count_nodes)(groups);
    hit->stack = frames_stack(thread, pc, count < MANY_GROUPS ? HIT_DEPTH : SHORT_DEPTH);
    const Addr identity[] = {hit->clause, hit->stack, variant, race->rival_context};
    UWord key = stacks_intern(identity, 4);
    Group *group = VG_(HT_lookup)(groups, key);
    if (!group) {
        group = VG_(calloc)("group", 1, sizeof *group);
        group->key = key;
        group->last.group = count;
        VG_(HT_add_node)(groups, group);
    } else if (group->last.clock == hit->clock && !variant) {
        return; /* one instruction can read and write, and one call can touch two arrays */
    }
    hit->group = group->last.group;
    hit->count = group->last.count + 1;
    group->last = *hit;
    group->race = *race;
    group->unsent = hit->count > 1 && (hit->count > KEPT_OF_EACH || kept >= KEPT_OF_ALL || variant);
    if (!group->unsent) {
        kept++;
        add_to_reply(group);
    }
}

void groups_send(void)
{
    prepare();
    VG_(HT_ResetIter)(groups);
    for (Group *group; (group = VG_(HT_Next)(groups));) {
        if (group->unsent)
            add_to_reply(group);
        group->unsent = False;
    }
    *(DetectStatus *)VG_(indexXA)(reply, 0) = detect_status;
    control_reply(VG_(indexXA)(reply, 0), VG_(sizeXA)(reply));
    VG_(dropTailXA)(reply, VG_(sizeXA)(reply) - sizeof detect_status);
}
