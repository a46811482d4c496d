#include "slicing/shortcuts.h"

#include "slicing/states.h"

enum { MOST_STEPS = 128, MOST_FROM_A_STATE = 24, BLOCKS_AT_A_TIME = 1 << 18 };

/* Learning a block costs about as much as this many shortcuts save. Where it does not pay, the walk
   does without for a while, and for twice as long each time. */
enum { LEARNING_COST = 12, FULL_CREDIT = 60000, FIRST_REST = 1 << 16, LONGEST_REST = 1 << 23 };

typedef enum {
    EXPECT_WORD, /* a choice, or the slot of a return address */
    TAKE,
    WANT,
    COUNT_INSTANCE,
    NOTE_EARLIER_START, /* of a frame's instance, which began after this block */
    NOTE_START,
    SET_START,
} Action;

typedef struct {
    union {
        Cell cell;
        ULong word;
        ULong line;
        ULong ticks; /* before the clock at the block's end */
    };
    UChar action;
    UChar size;
    Short item; /* from the trailer */
    UShort offset;
    UShort frame;
} Step;

/* The steps that can fail come first. */
typedef struct Shortcut {
    struct Shortcut *sibling;
    State *next;
    ULong trailer;
    UShort instructions, words, fallible, count;
    Step steps[];
} Shortcut;

Bool shortcut_is_learned;
UInt shortcuts_rest;

static struct {
    State *from;
    const ULong *trailer;
    ULong clock;
    Step fallible[MOST_STEPS], sure[MOST_STEPS];
    UInt fallible_count, sure_count;
} lesson;

static State *current;
static Long credit = FULL_CREDIT;
static UInt next_rest = FIRST_REST;

static void add_step(Step step)
{
    Bool can_fail = step.action <= WANT;
    UInt *count = can_fail ? &lesson.fallible_count : &lesson.sure_count;
    if (*count == MOST_STEPS)
        shortcut_is_learned = False;
    else
        (can_fail ? lesson.fallible : lesson.sure)[(*count)++] = step;
}

void shortcuts_note_access(const Operand *operand, const ULong *words, Cell cell, Bool is_taken)
{
    shortcut_is_learned &= words[operand->item] != 0;
    add_step((Step){.cell = cell, is_taken ? TAKE : WANT, operand->size,
                    words + operand->item - lesson.trailer, operand->offset, 0});
}

void shortcuts_note_instance(UInt line) { add_step((Step){.line = line, .action = COUNT_INSTANCE}); }

static Frame *frames(void) { return (Frame *)walker.context->frames.data; }

void shortcuts_note_start(const ULong *start)
{
    UInt frame = ((const UChar *)start - (const UChar *)frames()) / sizeof(Frame);
    add_step(*start >= lesson.clock ? (Step){.action = NOTE_EARLIER_START, .frame = frame}
                                    : (Step){.ticks = lesson.clock - *start, .action = NOTE_START});
}

static void expect_words(Instruction *const *instructions)
{
    Trailer trailer = *(const Trailer *)lesson.trailer;
    const ULong *words = lesson.trailer;
    for (UInt i = trailer.instructions; i--;) {
        const Instruction *each = instructions[i];
        UInt items = i + 1 == trailer.instructions ? trailer.last_items : each->item_count;
        Bool has_slot = each->effects.transfer == CALLS || each->effects.transfer == RETURNS;
        words -= items;
        for (UInt item = 0; item < items; item++)
            if (each->traced->items[item] == ITEM_CHOICE || (has_slot && item == each->effects.slot_item))
                add_step((Step){.word = words[item], .action = EXPECT_WORD, .item = words + item - lesson.trailer});
    }
}

void shortcuts_end_block(Instruction *const *instructions, const ULong *position)
{
    expect_words(instructions);
    for (const Frame *frame = frames(); frame <= walker.context->frame; frame++)
        if (frame->instance.start >= walker.clock && frame->instance.start < lesson.clock)
            add_step((Step){.ticks = lesson.clock - frame->instance.start, .action = SET_START,
                            .frame = frame - frames()});
    Bool is_whole = shortcut_is_learned;
    shortcut_is_learned = False;
    if (!is_whole || !(current = states_capture()))
        return;
    UInt count = lesson.fallible_count + lesson.sure_count;
    Shortcut *made = states_allocate(sizeof *made + count * sizeof(Step));
    *made = (Shortcut){lesson.from->shortcuts, current, *lesson.trailer, lesson.clock - walker.clock,
                       lesson.trailer + 1 - position, lesson.fallible_count, count};
    copy_bytes(made->steps, lesson.fallible, lesson.fallible_count * sizeof(Step));
    copy_bytes(made->steps + made->fallible, lesson.sure, lesson.sure_count * sizeof(Step));
    lesson.from->shortcuts = made;
}

/* Neighbours that are stored apart and loaded together would stall the processor. */
static inline Cell load_lanes(const Demand *lanes, UInt size)
{
    return size <= CELL / 2 ? _mm_loadl_epi64((const Cell *)lanes) : _mm_loadu_si128((const Cell *)lanes);
}

static inline void store_lanes(Demand *lanes, UInt size, Cell cell)
{
    if (size <= CELL / 2)
        _mm_storel_epi64((Cell *)lanes, cell);
    else
        _mm_storeu_si128((Cell *)lanes, cell);
}

/* If it does not apply after all, memory is left as it was. */
static inline Bool try_memory(const Shortcut *shortcut, const ULong *trailer)
{
    static struct { Cell cell; Demand *lanes; } before[MOST_STEPS];
    UInt done = 0;
    for (; done < shortcut->fallible; done++) {
        const Step *step = &shortcut->steps[done];
        ULong word = trailer[step->item];
        if (step->action == EXPECT_WORD) {
            before[done].lanes = NULL;
            if (word != step->word)
                break;
            continue;
        }
        Demand *lanes = word ? memory_lanes(word + step->offset, step->size, step->action == WANT) : NULL;
        if (!lanes)
            break;
        Cell old = load_lanes(lanes, step->size);
        Cell changed = step->action == WANT ? cell_merge(old, step->cell) : _mm_xor_si128(old, step->cell);
        if (step->action == TAKE && !cell_is_dead(_mm_and_si128(changed, first_lanes[step->size])))
            break;
        before[done].cell = old;
        before[done].lanes = lanes;
        store_lanes(lanes, step->size, changed);
    }
    if (LIKELY(done == shortcut->fallible))
        return True;
    while (done--)
        if (before[done].lanes)
            store_lanes(before[done].lanes, shortcut->steps[done].size, before[done].cell);
    return False;
}

static inline void finish(const Shortcut *shortcut, Frame *stack, ULong clock)
{
    for (const Step *step = shortcut->steps + shortcut->fallible; step < shortcut->steps + shortcut->count; step++) {
        if (step->action == COUNT_INSTANCE)
            line_record(step->line)->count++;
        else if (step->action == SET_START)
            stack[step->frame].instance.start = clock - step->ticks;
        else
            note_start(step->action == NOTE_START ? clock - step->ticks : stack[step->frame].instance.start);
    }
}

/* Does the fallible steps of the first that applies. Those that are used stay at the front, and the
   last ones are dropped: demands fade with their distance, and old ones never come again. */
static inline const Shortcut *take_one(State *state, const ULong *trailer)
{
    UInt tried = 0;
    for (Shortcut **link = &state->shortcuts, *each; (each = *link); link = &each->sibling) {
        if (each->trailer == *trailer && try_memory(each, trailer)) {
            if (tried > 1) {
                *link = each->sibling;
                each->sibling = state->shortcuts;
                state->shortcuts = each;
            }
            return each;
        }
        if (++tried == MOST_FROM_A_STATE)
            each->sibling = NULL;
    }
    return NULL;
}

static const ULong *follow_shortcuts(const ULong *position, const ULong *trace_start, UInt *taken)
{
    State *state = current;
    Frame *stack = frames();
    ULong clock = walker.clock;
    UInt count = 0;
    for (; count < BLOCKS_AT_A_TIME && position != trace_start; count++) {
        const Shortcut *each = take_one(state, position - 1);
        if (!each)
            break;
        finish(each, stack, clock);
        clock -= each->instructions;
        position -= each->words;
        state = each->next;
    }
    walker.clock = clock;
    if (state != current)
        states_restore(current = state);
    *taken = count;
    return position;
}

static void weigh(UInt taken)
{
    credit += (Long)taken - LEARNING_COST;
    if (credit > FULL_CREDIT) {
        credit = FULL_CREDIT;
        next_rest = FIRST_REST;
    } else if (credit < 0) {
        credit = FULL_CREDIT;
        shortcuts_rest = next_rest;
        next_rest = min_of(2 * next_rest, LONGEST_REST);
    }
}

const ULong *shortcuts_take(const ULong *position, const ULong *trace_start, UInt *blocks, Bool after_block)
{
    State *known = after_block ? current : NULL;
    current = NULL;
    if (!walker.is_plain || (walker.rules.forced_line && walker.clock >= walker.rules.forced_since))
        return position;
    UInt taken = 0;
    if ((current = states_make_room() || !known ? states_capture() : known))
        position = follow_shortcuts(position, trace_start, &taken);
    weigh(taken);
    *blocks += taken;
    lesson.from = current;
    lesson.trailer = position - 1;
    lesson.clock = walker.clock;
    lesson.fallible_count = lesson.sure_count = 0;
    shortcut_is_learned = current && taken < BLOCKS_AT_A_TIME;
    current = NULL;
    return position;
}
