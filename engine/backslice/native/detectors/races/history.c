#include "detectors/races/history.h"

enum {
    SHALLOWEST = 2,
    DEEPEST = 5,
    /* More than one step can take from the arena. */
    HEADROOM = 1 << 20,
    ADVISE_DISCARD = 4
};

#define ARENA (HISTORY_SPACE + (SHADOW_SPAN >> CHUNK_SHIFT) * sizeof *chunks)

static SizeT used;
static Line *spare[LINE_SHIFT + 1][DEEPEST + 1];

Bool history_init(void)
{
    Addr end = ARENA + detect_setup.history_size + HEADROOM;
    return shadow_reserve(HISTORY_SPACE, end - HISTORY_SPACE);
}

/* An order only matters to the accesses before it, so to forget them all invents no race. */
static void forget_everything(void)
{
    host_syscall(__NR_madvise, HISTORY_SPACE, VG_PGROUNDUP(ARENA + used) - HISTORY_SPACE,
                 ADVISE_DISCARD, 0);
    VG_(memset)(spare, 0, sizeof spare);
    used = 0;
    detect_status.histories_dropped++;
}

static void *take(SizeT size)
{
    void *memory = (void *)(ARENA + used);
    used += VG_ROUNDUP(size, 8);
    return memory;
}

static void discard(Line *line)
{
    if (!line)
        return;
    line->next_spare = spare[line->shift][line->depth];
    spare[line->shift][line->depth] = line;
}

/* `old` may be NULL, and is neither finer nor deeper. */
static Line *reshaped(Line *old, UInt shift, UInt depth)
{
    UInt cells = LINE_SIZE >> shift;
    Line *line = spare[shift][depth];
    if (line)
        spare[shift][depth] = line->next_spare;
    else
        line = take(sizeof *line + cells * depth * sizeof(Visit));
    line->atomic = old ? old->atomic : 0;
    line->shift = shift;
    line->depth = depth;
    Visit *visit = line->visits;
    for (UInt cell = 0; cell < cells; cell++)
        for (UInt i = 0; i < depth; i++)
            *visit++ = old && i < old->depth
                           ? old->visits[(cell >> (old->shift - shift)) * old->depth + i]
                           : (Visit){0, 0};
    discard(old);
    return line;
}

static ULong mask_of(Addr address, SizeT size)
{
    return ~0ULL >> (LINE_SIZE - size) << address % LINE_SIZE;
}

static void cut_to_fit(Line **place, Addr address, SizeT size)
{
    UInt shift = __builtin_ctzll(address | size | LINE_SIZE);
    if (!*place || (*place)->shift > shift)
        *place = reshaped(*place, shift, *place ? (*place)->depth : SHALLOWEST);
}

static void add_read(Line **place, Addr address, const Lane *lane, Visit visit)
{
    Line *line = *place;
    Visit *read = superseded_read(cell_at(line, address), line->depth, lane);
    if (!read && line->depth < DEEPEST) {
        *place = line = reshaped(line, line->shift, line->depth + 1);
        read = cell_at(line, address) + line->depth - 1;
    }
    *(read ? read : cell_at(line, address) + 1 + lane->number % (DEEPEST - 1)) = visit;
}

static void visit_line(Line **place, Lane *lane, Addr start, SizeT size, VisitKind kind, Visit visit,
                       Conflict *conflict)
{
    cut_to_fit(place, start, size);
    if (kind == VISIT_ATOMIC)
        (*place)->atomic |= mask_of(start, size);
    SizeT step = 1 << (*place)->shift;
    for (Addr address = start; address < start + size; address += step) {
        Line *line = *place;
        Visit *cell = cell_at(line, address);
        UInt rivals = kind == VISIT_READ ? 1 : line->depth;
        if (!(line->atomic & mask_of(address, step)))
            for (UInt i = 0; i < rivals && !conflict->earlier.stamp; i++)
                if (!order_precedes(cell[i].stamp, lane))
                    *conflict = (Conflict){cell[i], i == 0, address};
        if ((kind == VISIT_READ || kind == VISIT_ATOMIC) && !order_precedes(cell->stamp, lane))
            order_follow(lane, cell->stamp);
        if (kind == VISIT_READ) {
            add_read(place, address, lane, visit);
            continue;
        }
        *cell = visit;
        for (UInt i = 1; i < line->depth; i++)
            cell[i].stamp = 0;
    }
    if (kind != VISIT_READ && size == LINE_SIZE && step < LINE_SIZE) {
        discard(*place);
        *place = reshaped(NULL, LINE_SHIFT, SHALLOWEST);
        (*place)->visits[0] = visit;
    }
}

/* Where the line ends or, if its chunk has no history, the chunk. */
static Addr next_stop(Addr address, Addr end)
{
    return min_of(end, (address | (chunk_of(address) ? LINE_SIZE - 1 : (1 << CHUNK_SHIFT) - 1)) + 1);
}

static Addr end_of(Addr address, SizeT size)
{
    return address < SHADOW_SPAN ? address + min_of(size, SHADOW_SPAN - address) : address;
}

/* NULL if the line has no history. */
static Line **known_place(Addr address)
{
    if (used > detect_setup.history_size)
        forget_everything();
    Line **chunk = chunk_of(address);
    return chunk && *place_in(chunk, address) ? place_in(chunk, address) : NULL;
}

Conflict history_visit(Lane *lane, Addr address, SizeT size, VisitKind kind, Visit visit)
{
    Conflict conflict = {{0, 0}, False, 0};
    for (Addr end = end_of(address, size), stop; address < end; address = stop) {
        Line **place = known_place(address);
        if (!place && kind != VISIT_FREE) {
            if (!chunk_of(address))
                chunks[address >> CHUNK_SHIFT] = take(LINES_IN_CHUNK * sizeof(Line *));
            place = place_in(chunk_of(address), address);
        }
        stop = next_stop(address, end);
        if (place)
            visit_line(place, lane, address, stop - address, kind, visit, &conflict);
    }
    return conflict;
}

void history_forget(Addr address, SizeT size)
{
    for (Addr end = end_of(address, size), stop; address < end; address = stop) {
        Line **place = known_place(address);
        stop = next_stop(address, end);
        if (place && stop - address == LINE_SIZE) {
            discard(*place);
            *place = NULL;
        } else if (place) {
            cut_to_fit(place, address, stop - address);
            Line *line = *place;
            line->atomic &= ~mask_of(address, stop - address);
            Visit *visit = cell_at(line, address);
            for (UInt count = ((stop - address) >> line->shift) * line->depth; count; count--)
                visit++->stamp = 0;
        }
    }
}
