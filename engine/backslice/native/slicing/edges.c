#include "slicing/edges.h"

#include "slicing/graph.h"

struct Watcher {
    Watcher *next;
    UInt user;
    UChar step;
    UChar mask; /* of the cell's bytes */
    UChar odd;  /* the lowest bit of the cell's number, when it was last taken */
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
    shortcut_is_learned = False;
    if (instance_record(user)->watchers >= walker.rules.most_watchers)
        return;
    for (UInt part; size; key += part, size -= part) {
        part = part_in_cell(key, size);
        Bucket *bucket = bucket_of(key);
        Watcher *last = bucket->first;
        UChar mask = mask_of(key, part);
        if (last && last->user == user && last->mask == mask && last->step == step)
            last->use = *use; /* the earlier use is the one that sees the value first */
        else
            bucket->first = copy_of(&(Watcher){.user = user, .step = step, .use = *use}, mask, last);
    }
}

Watcher *watchers_take(Addr key, ULong size, Watcher *list)
{
    shortcut_is_learned = False;
    for (UInt part; buckets && size; key += part, size -= part) {
        part = part_in_cell(key, size);
        Bucket *bucket = VG_(HT_lookup)(buckets, key / CELL);
        if (!bucket)
            continue;
        UChar mask = mask_of(key, part);
        for (Watcher *each = bucket->first; each && graph_is_wanted(); each = each->next)
            each->odd = key / CELL % 2;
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

void watchers_shift(Watcher *list, Addr old_key, Addr new_key)
{
    for (Watcher *next; list; list = next) {
        next = list->next;
        UInt bytes = list->mask << (list->odd == old_key / CELL % 2 ? 0 : CELL) >> old_key % CELL;
        bytes <<= new_key % CELL;
        for (Addr key = new_key; bytes; bytes >>= CELL, key += CELL) {
            if ((UChar)bytes && !memory_is_constant(key)) {
                Bucket *bucket = bucket_of(key);
                bucket->first = copy_of(list, bytes, bucket->first);
            }
        }
        instance_record(list->user)->watchers--;
        VG_(free)(list);
    }
}

void watchers_note_readers(Watcher *list, ULong clock, Addr address)
{
    for (const Watcher *each = list; each; each = each->next)
        *(ReaderRecord *)buffer_grow(&tables[TABLE_READERS], sizeof(ReaderRecord)) =
            (ReaderRecord){each->user, clock, address, each->step};
    watchers_resolve(list, 0);
}

static void add_edge(const Watcher *watcher, UInt writer)
{
    if (graph_is_wanted()) {
        graph_add_edge(watcher->user, writer, watcher->step);
        return;
    }
    InstanceRecord *user = instance_record(watcher->user);
    if (user->edges >= walker.rules.most_edges)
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
