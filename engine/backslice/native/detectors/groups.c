#include "detectors/groups.h"

#include "control.h"
#include "detectors/stacks.h"

typedef struct Group {
    struct Group *next; /* this and the key are the hash table's */
    UWord key;
    Bool unsent;
    DetectHit last;
    Race race;
} Group;

static VgHashTable *groups;
static Buffer reply;
static ULong kept;

static void prepare(void)
{
    if (groups)
        return;
    groups = VG_(HT_construct)("groups");
    buffer_grow(&reply, sizeof detect_status);
}

static void add_to_reply(const Group *group)
{
    buffer_append(&reply, &group->last, sizeof group->last);
    buffer_append(&reply, &group->race, sizeof group->race);
}

void groups_add(DetectHit *hit, const Race *race, const Track *thread, Addr pc, UInt variant)
{
    prepare();
    UInt count = VG_(HT_count_nodes)(groups);
    UInt depth = count < detect_setup.many_groups ? HIT_DEPTH : detect_setup.short_depth;
    hit->stack = frames_stack(thread, pc, depth);
    const Addr identity[] = {hit->clause, hit->stack, variant, race->rival_context,
                             hit->variable_name};
    UWord key = stacks_intern(identity, sizeof identity / sizeof *identity);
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
    Bool has_enough = hit->count > detect_setup.kept_of_each || kept >= detect_setup.kept_of_all;
    group->unsent = hit->count > 1 && (has_enough || variant);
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
    *(DetectStatus *)reply.data = detect_status;
    control_reply(reply.data, reply.size);
    reply.size = sizeof detect_status;
}
