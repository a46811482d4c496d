#include "detectors/contracts.h"

#include "detectors/hooks.h"
#include "detectors/races/accesses.h"

#define UNLIMITED (1ULL << 60)

/* A string or array that the function reads, in units of one character. */
typedef struct {
    const Activation *call;
    UInt argument;
    SizeT unit;
    SizeT readable; /* so many units are known to be */
} Text;

static Text text_of(const Activation *call, UInt argument)
{
    return (Text){call, argument, call->hook.flags & HOOK_WIDE ? 4 : 1, 0};
}

static Addr address_of(const Text *text, SizeT index)
{
    return text->call->values[text->argument] + index * text->unit;
}

static inline Bool can_read(Text *text, SizeT index)
{
    if (index < text->readable)
        return True;
    enum { LOOK_AHEAD = 1 << 16 };
    SizeT size = guest_accessible(address_of(text, index), LOOK_AHEAD, VKI_PROT_READ);
    text->readable = index + size / text->unit;
    return index < text->readable;
}

static inline UInt character(const Text *text, SizeT index)
{
    Addr address = address_of(text, index);
    return text->unit == 1 ? *(const UChar *)address : *(const UInt *)address;
}

/* How many units come before the first that is `a` or `b`, or cannot be read. */
static SizeT find(Text *text, UInt a, UInt b, SizeT limit)
{
    SizeT index = 0;
    while (index < limit && can_read(text, index) && character(text, index) != a &&
           character(text, index) != b)
        index++;
    return index;
}

static Bool touch(const Text *text, UInt point_kind, SizeT first, SizeT count)
{
    Point point = point_in_function(point_kind, text->call, text->argument);
    point.pointer = address_of(text, first);
    point.width = min_of(count, UNLIMITED) * text->unit;
    if (accesses_are_followed)
        accesses_by_callee(&point, point_kind == POINT_DEREF_W ? VISIT_WRITE : VISIT_READ);
    return !count || judge_range(&point, text->call->tags[text->argument]);
}

/* The function's result depends on these units. */
static void examine(const Text *text, SizeT first, SizeT count)
{
    if (!touch(text, POINT_DEREF_R, first, count))
        return;
    Point point = point_in_function(POINT_USE, text->call, text->argument);
    judge_contents(&point, address_of(text, first), count * text->unit);
}

static SizeT examine_string(Text *text, SizeT limit)
{
    SizeT length = find(text, 0, 0, limit);
    examine(text, 0, min_of(length + 1, limit));
    return length;
}

static UInt folded(UInt letter) { return letter - 'A' < 26 ? letter + 'a' - 'A' : letter; }

static void compare(Text *left, Text *right, UInt contract, SizeT limit)
{
    SizeT same = 0;
    for (; same < limit && can_read(left, same) && can_read(right, same); same++) {
        UInt a = character(left, same), b = character(right, same);
        if (contract == CONTRACT_COMPARE_FOLDED ? folded(a) != folded(b) : a != b)
            break;
        if (!a && contract != CONTRACT_COMPARE_MEMORY)
            break;
    }
    examine(left, 0, min_of(same + 1, limit));
    examine(right, 0, min_of(same + 1, limit));
}

static void span(Text *text, Text *set, Bool of_members)
{
    Bool member[256] = {False};
    for (SizeT i = examine_string(set, UNLIMITED); i > 0; i--)
        member[character(set, i - 1)] = True;
    SizeT length = 0;
    while (can_read(text, length) && character(text, length) &&
           member[character(text, length)] == of_members)
        length++;
    examine(text, 0, length + 1);
}

static void find_last(Text *text, UInt wanted, SizeT count)
{
    if (guest_accessible(address_of(text, 0), count, VKI_PROT_READ) < count) {
        touch(text, POINT_DEREF_R, 0, count);
        return;
    }
    SizeT first = count;
    while (first > 0 && character(text, --first) != wanted)
        continue;
    examine(text, first, count - first);
}

static void judge_call(const Activation *call, const GuestState *state)
{
    UInt contract = call->hook.detail;
    Text first = text_of(call, 0), second = text_of(call, 1);
    UInt wanted = first.unit == 1 ? (UChar)call->values[1] : (UInt)call->values[1];
    UInt last = contract == CONTRACT_LENGTH ? 1 : 2;
    Bool bounded = (call->hook.flags & HOOK_BOUNDED) != 0;
    SizeT limit = bounded ? call->values[last] : UNLIMITED;
    if ((bounded && !judge_argument(call, state, last, ~0ULL)) || !limit ||
        !judge_argument(call, state, 0, ~0ULL))
        return;
    Bool has_second = contract != CONTRACT_LENGTH && contract != CONTRACT_FILL;
    Bool seeks = contract == CONTRACT_FIND_IN_STRING || contract == CONTRACT_FIND_IN_MEMORY ||
                 contract == CONTRACT_FIND_LAST;
    if (has_second && !judge_argument(call, state, 1, seeks ? 0xff : ~0ULL))
        return;

    switch (contract) {
    case CONTRACT_LENGTH:
        examine_string(&first, limit);
        break;
    case CONTRACT_FIND_IN_STRING:
        examine(&first, 0, find(&first, wanted, 0, limit) + 1);
        break;
    case CONTRACT_FIND_IN_MEMORY:
        examine(&first, 0, min_of(find(&first, wanted, wanted, limit) + 1, limit));
        break;
    case CONTRACT_FIND_LAST:
        find_last(&first, wanted, limit);
        break;
    case CONTRACT_COMPARE_STRINGS:
    case CONTRACT_COMPARE_FOLDED:
    case CONTRACT_COMPARE_MEMORY:
        compare(&first, &second, contract, limit);
        break;
    case CONTRACT_COPY_STRING: {
        SizeT length = examine_string(&second, limit);
        touch(&first, POINT_DEREF_W, 0, bounded ? limit : length + 1);
        break;
    }
    case CONTRACT_APPEND: {
        SizeT end = examine_string(&first, UNLIMITED);
        touch(&first, POINT_DEREF_W, end, examine_string(&second, limit) + 1);
        break;
    }
    case CONTRACT_COPY_MEMORY:
        touch(&second, POINT_DEREF_R, 0, limit);
        touch(&first, POINT_DEREF_W, 0, limit);
        break;
    case CONTRACT_FILL:
        touch(&first, POINT_DEREF_W, 0, limit);
        break;
    case CONTRACT_SPAN:
    case CONTRACT_SPAN_UNTIL:
        span(&first, &second, contract == CONTRACT_SPAN);
        break;
    case CONTRACT_FIND_STRING: /* the text is needed at least up to the pattern's first letter */
        if (examine_string(&second, UNLIMITED))
            examine(&first, 0, find(&first, character(&second, 0), 0, UNLIMITED) + 1);
        break;
    }
}

void contracts_enter(Activation *call, const GuestState *state)
{
    if (call->hook.detail != CONTRACT_NONE &&
        !code_is(track->calls.top->return_address, CODE_TRUSTED))
        judge_call(call, state);
    call->within |= WITHIN_CONTRACT;
}

void contracts_leave(const Activation *call)
{
    Bool points = call->hook.flags & HOOK_RETURNS_POINTER && call->values[RESULT];
    register_define(REG_RAX, points ? call->tags[0] : 0);
}
