#include "slicing/edges.h"

#include "slicing/effects.h"

enum { MAX_WATCHERS = 256, MAX_EDGES = 64 }; /* for each instance */

struct Watcher {
    Watcher *next;
    UInt user;
    UChar step;
    UChar mask; /* of the cell's bytes */
    UseRecord use;
};

typedef struct Bucket {
    struct Bucket *next; /* this and the key are the hash table's */
    UWord cell;
    Watcher *first;
} Bucket;

static VgHashTable *buckets;

static Bucket *bucket_of(Addr key)
{
    if (!buckets)
        buckets = VG_(HT_construct)("watchers");
    Bucket *bucket = VG_(HT_lookup)(buckets, key / CELL);
    if (!bucket) {
        bucket = VG_(calloc)("bucket", 1, sizeof *bucket);
        bucket->cell = key / CELL;
        VG_(HT_add_node)(buckets, bucket);
    }
    return bucket;
}

static UInt part_in_cell(Addr key, ULong size) { return min_of(size, CELL - key % CELL); }
static UChar mask_of(Addr key, UInt size) { return ((1 << size) - 1) << key % CELL; }

static Watcher *copy_of(const Watcher *watcher, UChar mask, Watcher *next)
{
    Watcher *copy = VG_(malloc)("watcher", sizeof *copy);
    *copy = *watcher;
    copy->mask = mask;
    copy->next = next;
    instance_record(copy->user)->watchers++;
    return copy;
}

void watchers_add(Addr key, UInt size, UInt user, UInt step, const UseRecord *use)
{
    if (instance_record(user)->watchers >= MAX_WATCHERS)
        return;
    for (UInt part; size; key += part, size -= part) {
        part = part_in_cell(key, size);
        Bucket *bucket = bucket_of(key);
        Watcher *last = bucket->first;
        UChar mask = mask_of(key, part);
        if (last && last->user == user && last->mask == mask && last->step == step)
            last->use = *use; /* the earlier use is the one that sees the value first */
        else
            bucket->first = copy_of(&(Watcher){NULL, user, step, 0, *use}, mask, last);
    }
}

Watcher *watchers_take(Addr key, ULong size, Watcher *list)
{
    for (UInt part; buckets && size; key += part, size -= part) {
        part = part_in_cell(key, size);
        Bucket *bucket = VG_(HT_lookup)(buckets, key / CELL);
        if (!bucket)
            continue;
        UChar mask = mask_of(key, part);
        if (!list && part == CELL) {
            list = bucket->first;
            bucket->first = NULL;
        }
        for (Watcher **link = &bucket->first, *each; (each = *link);) {
            if (!(each->mask & ~mask)) {
                *link = each->next;
                each->next = list;
                list = each;
                continue;
            }
            if (each->mask & mask)
                list = copy_of(each, each->mask & mask, list);
            each->mask &= ~mask;
            link = &each->next;
        }
    }
    return list;
}

void watchers_move(Watcher *list, Addr key)
{
    if (!list)
        return;
    Bucket *bucket = bucket_of(key);
    Watcher **end = &list;
    while (bucket->first && *end)
        end = &(*end)->next;
    if (bucket->first)
        *end = bucket->first;
    bucket->first = list;
}

static void add_edge(const Watcher *watcher, UInt writer)
{
    InstanceRecord *user = instance_record(watcher->user);
    if (user->edges >= MAX_EDGES)
        return;
    user->edges++;
    EdgeRecord *edge = buffer_grow(&tables[TABLE_EDGES], sizeof *edge);
    *edge = (EdgeRecord){watcher->user, writer, watcher->step, {0}};
    VG_(memcpy)(edge->use, &watcher->use, sizeof edge->use);
}

UInt watchers_resolve(Watcher *list, UInt writer)
{
    UInt step = list ? STEP_CONTROL : STEP_COPY;
    for (Watcher *next; list; list = next) {
        next = list->next;
        step = min_of(step, list->user == writer ? list->step : STEP_COPY);
        if (writer && list->user != writer)
            add_edge(list, writer);
        instance_record(list->user)->watchers--;
        VG_(free)(list);
    }
    return step;
}
