#include "slicing/states.h"

#include "digest.h"

enum { ARENA_SIZE = 32 << 20, ROOM_FOR_A_BLOCK = 64 << 10, BUCKETS = 1 << 14, LARGEST_STACKS = 8 << 10 };

/* Followed by the frames, and then by those that wait for a branch. */
typedef struct {
    Demand registers[PLACE_COUNT + CELL];
    Addr next_pc;
    ULong syscall;
    UInt context, frames_size, waiting_size;
    Demand blame, target_blame;
} Head;

static UChar *arena;
static SizeT used;
static ULong epoch;
static State *buckets[BUCKETS];

Bool states_make_room(void)
{
    if (arena && epoch == program_epoch && used + ROOM_FOR_A_BLOCK <= ARENA_SIZE)
        return False;
    if (!arena)
        arena = (UChar *)VG_ROUNDUP(VG_(malloc)("states", ARENA_SIZE + sizeof(Cell)), sizeof(Cell));
    VG_(memset)(buckets, 0, sizeof buckets);
    used = 0;
    epoch = program_epoch;
    return True;
}

void *states_allocate(SizeT size)
{
    UChar *start = arena + used;
    used += VG_ROUNDUP(size, sizeof(Cell));
    return start;
}

static void describe(const Context *context, Head *head)
{
    copy_bytes(head->registers, context->registers, sizeof head->registers);
    head->next_pc = context->next_pc;
    head->syscall = context->syscall;
    head->context = context->number;
    head->frames_size = context->frames.size;
    head->waiting_size = context->waiting.size;
    head->blame = context->blame;
    head->target_blame = context->target_blame;
    Frame *frame = (Frame *)(head + 1);
    for (const Frame *each = (const Frame *)context->frames.data; each <= context->frame; each++, frame++) {
        *frame = *each;
        frame->instance.start = 0;
        frame->instance.serial = each->instance.record ? each->instance.serial : each->instance.serial != 0;
    }
    copy_bytes(frame, context->waiting.data, context->waiting.size);
}

static Bool are_equal(const State *one, const State *other)
{
    ULong difference = one->hash != other->hash || one->size != other->size;
    for (UInt i = 0; !difference && i < one->size / sizeof(ULong); i++)
        difference = one->words[i] ^ other->words[i];
    return !difference;
}

State *states_capture(void)
{
    const Context *context = walker.context;
    SizeT stacks = context->frames.size + context->waiting.size;
    if (stacks > LARGEST_STACKS || context->blame_watchers)
        return NULL;
    State *draft = (State *)(arena + used);
    *draft = (State){.size = VG_ROUNDUP(sizeof(Head) + stacks, sizeof(ULong))};
    draft->words[draft->size / sizeof(ULong) - 1] = 0;
    describe(context, (Head *)draft->words);
    draft->hash = digest_of(draft->words, draft->size);
    State **bucket = &buckets[draft->hash % BUCKETS];
    for (State *known = *bucket; known; known = known->next)
        if (are_equal(known, draft))
            return known;
    draft->next = *bucket;
    return *bucket = states_allocate(sizeof *draft + draft->size);
}

/* The thread's buffers have been this large before, and never shrink. */
void states_restore(const State *state)
{
    Context *context = walker.context;
    const Head *head = (const Head *)state->words;
    copy_bytes(context->registers, head->registers, sizeof head->registers);
    context->next_pc = head->next_pc;
    context->frames.size = head->frames_size;
    context->waiting.size = head->waiting_size;
    context->blame = head->blame;
    context->target_blame = head->target_blame;
    const Frame *kept = (const Frame *)(head + 1);
    for (UInt i = 0; i < head->frames_size / sizeof(Frame); i++, kept++) {
        Frame *frame = (Frame *)context->frames.data + i;
        ULong start = frame->instance.start;
        *frame = *kept;
        frame->instance.start = start;
    }
    copy_bytes(context->waiting.data, kept, head->waiting_size);
    frames_select_top(context);
}
