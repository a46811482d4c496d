#include "space/areas.h"

#include "guest.h"
#include "space/core_space.h"

/* The core's allocator gets its memory from us, so the two arrays grow in place, each in a gigabyte
   of its own at the start of the tool's space. */
enum { ARRAY_ROOM = 1 << 30, GROWTH = 4096, SIZE_CLASSES = 64 };

static Area *pool;
/* Indexes of `pool`: `count` areas by address, and then the unused ones. */
static UInt *order;
static UInt count, capacity;

/* For each power of two: the program's space has no room of that size below this address. */
static Addr searched[SIZE_CLASSES];

static Area *nth(UInt place) { return &pool[order[place]]; }

static void map_more(const void *array, SizeT element_size)
{
    SysRes mapped = VG_(am_do_mmap_NO_NOTIFY)(
        (Addr)array + capacity * element_size, GROWTH * element_size, VKI_PROT_READ | VKI_PROT_WRITE,
        VKI_MAP_FIXED | VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS, -1, 0);
    if (sr_isError(mapped))
        ML_(am_barf)("there is no memory left for the list of the program's mappings");
}

/* Returns the unset area that is now at this place. */
static Area *insert(UInt place)
{
    if (count == capacity) {
        map_more(pool, sizeof *pool);
        map_more(order, sizeof *order);
        for (UInt i = 0; i < GROWTH; i++, capacity++)
            order[capacity] = capacity;
    }
    UInt unused = order[count];
    for (UInt i = count++; i > place; i--)
        order[i] = order[i - 1];
    order[place] = unused;
    return nth(place);
}

static void erase(UInt place)
{
    ML_(am_dec_refcount)(nth(place)->segment.fnIdx);
    UInt unused = order[place];
    for (count--; place < count; place++)
        order[place] = order[place + 1];
    order[count] = unused;
}

static UInt place_of(Addr address)
{
    static UInt latest;
    if (latest < count && nth(latest)->segment.start <= address && address <= nth(latest)->segment.end)
        return latest;
    UInt low = 0;
    for (UInt high = count - 1; low < high;) {
        UInt middle = (low + high) / 2;
        if (address > nth(middle)->segment.end)
            low = middle + 1;
        else
            high = middle;
    }
    return latest = low;
}

const Area *area_at(Addr address) { return nth(place_of(address)); }

static Bool is_file(const NSegment *segment) { return segment->kind & (SkFileC | SkFileV); }

Area area_part(Addr address, Addr end)
{
    Area part = *area_at(address);
    if (is_file(&part.segment))
        part.segment.offset += address - part.segment.start;
    part.segment.start = address;
    part.segment.end = min_of(part.segment.end, end - 1);
    return part;
}

Area area_of(SegKind kind, Addr start, SizeT size, UInt protection)
{
    return (Area){{.kind = kind, .start = start, .end = start + VG_PGROUNDUP(size) - 1,
                     .smode = SmFixed, .fnIdx = -1},
                    .protection = protection & (VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC)};
}

/* Returns the place of the area that then starts at `address`. */
static UInt split_at(Addr address)
{
    UInt place = place_of(address);
    if (nth(place)->segment.start == address)
        return place;
    Area upper = area_part(address, area_end(nth(place)));
    ML_(am_inc_refcount)(upper.segment.fnIdx);
    nth(place)->segment.end = address - 1;
    *insert(place + 1) = upper;
    return place + 1;
}

static Bool continues(const Area *lower, const Area *upper)
{
    const NSegment *a = &lower->segment, *b = &upper->segment;
    return a->kind == b->kind && a->kind != SkShmC && a->smode == b->smode && a->isCH == b->isCH &&
           lower->protection == upper->protection && lower->shared == upper->shared &&
           lower->guarded == upper->guarded && lower->not_inherited == upper->not_inherited &&
           lower->grows_down == upper->grows_down && a->dev == b->dev && a->ino == b->ino &&
           (!is_file(a) || b->offset - a->offset == (Long)(b->start - a->start));
}

static void join_with_next(UInt place)
{
    if (place + 1 >= count || !continues(nth(place), nth(place + 1)))
        return;
    nth(place)->segment.end = nth(place + 1)->segment.end;
    nth(place)->segment.hasT |= nth(place + 1)->segment.hasT;
    erase(place + 1);
}

static void set_access(Area *area)
{
    UInt allowed = area->guarded ? VKI_PROT_NONE : area->protection;
    area->segment.hasR = (allowed & VKI_PROT_READ) != 0;
    area->segment.hasW = (allowed & VKI_PROT_WRITE) != 0;
    area->segment.hasX = (allowed & VKI_PROT_EXEC) != 0;
}

Bool areas_put(Area area)
{
    set_access(&area);
    ML_(am_inc_refcount)(area.segment.fnIdx);
    UInt first = split_at(area.segment.start), last = split_at(area_end(&area)) - 1;
    Bool had_code = nth(first)->segment.hasT;
    for (; last > first; last--) {
        had_code |= nth(last)->segment.hasT;
        erase(last);
    }
    ML_(am_dec_refcount)(nth(first)->segment.fnIdx);
    *nth(first) = area;
    join_with_next(first);
    if (first)
        join_with_next(first - 1);
    if (area.segment.kind == SkFree) {
        Addr room = area_at(area.segment.start)->segment.start;
        for (UInt class = 0; class < SIZE_CLASSES; class++)
            searched[class] = min_of(searched[class], room);
    }
    return had_code;
}

Bool areas_are(UInt kinds, Addr start, SizeT size, UInt protection)
{
    if (start + size < start)
        return False;
    for (UInt place = place_of(start); size; place++) {
        const NSegment *segment = &nth(place)->segment;
        if (!(segment->kind & kinds) || (segment_protection(segment) & protection) != protection)
            return False;
        if (segment->end >= start + size - 1)
            break;
    }
    return True;
}

static Addr first_room(Addr from, Addr end, SizeT size)
{
    for (UInt place = place_of(from); nth(place)->segment.start < end; place++) {
        Addr start = max_of(from, nth(place)->segment.start);
        if (nth(place)->segment.kind == SkFree && min_of(area_end(nth(place)), end) - start >= size)
            return start;
    }
    return 0;
}

Addr areas_room_for_program(SizeT size)
{
    UInt class = 63 - __builtin_clzll(size);
    Addr from = first_room(max_of(searched[class], PROGRAM_SPACE), TOOL_SPACE, 1ULL << class);
    if (!from)
        return 0;
    searched[class] = from;
    return first_room(from, TOOL_SPACE, size);
}

Addr areas_room_for_tool(SizeT size) { return first_room((Addr)pool, TOOL_SPACE_END, size); }

void areas_init(void)
{
    pool = (Area *)(is_replayer() ? (TOOL_SPACE + TOOL_SPACE_END) / 2 : TOOL_SPACE);
    order = (UInt *)((Addr)pool + ARRAY_ROOM);
    *insert(0) = area_of(SkFree, 0, KERNEL_SPACE, VKI_PROT_NONE);
    *insert(1) = area_of(SkResvn, KERNEL_SPACE, -KERNEL_SPACE, VKI_PROT_NONE);
    areas_put(area_of(SkAnonV, (Addr)pool, 2ULL * ARRAY_ROOM, VKI_PROT_NONE));
}
