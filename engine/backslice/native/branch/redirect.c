#include "branch/redirect.h"

#include "clock.h"
#include "control.h"
#include "guest.h"
#include "ir.h"

enum { CARRY = 1, PARITY = 4, ZERO = 0x40, SIGN = 0x80, OVERFLOW = 0x800 };

typedef struct {
    RedirectSpec spec;
    RuleSpec *rules;
    UInt rule_count; /* 0 once it is over */
} Redirect;

/* A thread that has been let go at a named instruction, and has yet to run it. A signal or another
   thread may come first. */
typedef struct {
    UInt thread;
    Addr pc, sp;
    UInt considered; /* this many redirects have had their say */
    Bool inverted;
    ULong flags; /* to restore, if so */
} Departure;

static Redirect *redirects;
static UInt redirect_count;
static Departure *departures;
static UInt departure_count;
static ULong instances;

/* The one clock at which generated code runs a named instruction without leaving first. */
static ULong passing_clock = NEVER;
static Departure *passing;

static Bool names(const RuleSpec *rule, Addr address)
{
    Bool follows = rule->kind == RULE_DIVERT || rule->kind == RULE_INVERT;
    return rule->at == address || (follows && rule->next == address) ||
           (rule->kind == RULE_INVERT && rule->to == address);
}

static Bool is_named(Addr address)
{
    for (UInt i = 0; i < redirect_count; i++)
        for (UInt j = 0; j < redirects[i].rule_count; j++)
            if (names(&redirects[i].rules[j], address))
                return True;
    return False;
}

static void leave_if_named(Builder *builder)
{
    if (!is_named(block_address(builder->block, builder->index)))
        return;
    IRExpr *free_at = ir_load(builder->out, Ity_I64, ir_constant((Addr)&passing_clock));
    builder_leave_if(builder, ir_binary(builder->out, Iop_CmpNE64, builder_clock(builder), free_at));
}

static Bool is_on(void)
{
    for (UInt i = 0; i < redirect_count; i++)
        if (redirects[i].rule_count)
            return True;
    return False;
}

const Instrumenter redirect_instrumenter = {.is_on = is_on, .before_instruction = leave_if_named};

static void discard_named_code(const Redirect *redirect)
{
    for (const RuleSpec *rule = redirect->rules; rule < redirect->rules + redirect->rule_count; rule++) {
        blocks_discard(rule->at, 1);
        if (rule->next != rule->at && names(rule, rule->next))
            blocks_discard(rule->next, 1);
        if (rule->to != rule->next && names(rule, rule->to))
            blocks_discard(rule->to, 1);
    }
}

static void retire(Redirect *redirect)
{
    discard_named_code(redirect);
    redirect->rule_count = 0;
}

void redirect_define(const RedirectSpec *spec, SizeT size)
{
    for (UInt i = 0; i < redirect_count; i++)
        if (redirects[i].spec.alteration == spec->alteration)
            retire(&redirects[i]);
    size -= sizeof *spec;
    if (!size)
        return;
    redirects = VG_(realloc)("redirects", redirects, (redirect_count + 1) * sizeof *redirects);
    Redirect *added = &redirects[redirect_count++];
    *added = (Redirect){*spec, VG_(malloc)("rules", size), size / sizeof(RuleSpec)};
    copy_bytes(added->rules, spec + 1, size);
    discard_named_code(added);
}

static Departure *find_departure(Addr pc, Addr sp)
{
    for (Departure *each = departures; each < departures + departure_count; each++)
        if (each->thread == guest_thread && each->pc == pc && each->sp == sp)
            return each;
    return NULL;
}

static Departure *add_departure(Addr pc, Addr sp)
{
    static UInt capacity;
    if (departure_count == capacity) {
        capacity = 2 * capacity + 4;
        departures = VG_(realloc)("departures", departures, capacity * sizeof *departures);
    }
    departures[departure_count] = (Departure){.thread = guest_thread, .pc = pc, .sp = sp};
    return &departures[departure_count++];
}

void redirect_starting(ThreadId tid)
{
    passing = departure_count ? find_departure(VG_(get_IP)(tid), VG_(get_SP)(tid)) : NULL;
    passing_clock = passing ? clock_now : NEVER;
}

static void change(GuestState *state, UInt word, ULong value, EventSink sink)
{
    struct {
        RegisterChange head;
        ULong value;
    } event = {{1ULL << word, 0}, value};
    sink(EVENT_REGISTERS, &event, sizeof event);
    guest_set_word(state, word, value);
}

static const RuleSpec *find_rule(const Redirect *redirect, enum RuleKind kind, Addr at, Addr next)
{
    if (redirect->spec.thread && redirect->spec.thread != guest_thread)
        return NULL;
    for (const RuleSpec *rule = redirect->rules; rule < redirect->rules + redirect->rule_count; rule++)
        if (rule->kind == kind && rule->at == at && (kind != RULE_DIVERT || rule->next == next))
            return redirect->spec.seen < redirect->spec.last ? rule : NULL;
    return NULL;
}

/* Returns whether this instance is one to alter. */
static Bool count_instance(Redirect *redirect, EventSink sink)
{
    instances++;
    Instance instance = {redirect->spec.alteration, ++redirect->spec.seen};
    sink(EVENT_INSTANCE, &instance, sizeof instance);
    return instance.number >= redirect->spec.first;
}

void redirect_arrive(GuestState *state, EventSink sink)
{
    if (!passing || clock_now == passing_clock)
        return;
    Departure done = *passing;
    *passing = departures[--departure_count];
    passing = NULL;
    if (clock_now == passing_clock + 1) {
        if (done.inverted)
            change(state, REG_EFLAGS, done.flags, sink);
        for (UInt i = 0; i < redirect_count; i++) {
            const RuleSpec *rule = find_rule(&redirects[i], RULE_DIVERT, done.pc, state->guest_RIP);
            if (rule && count_instance(&redirects[i], sink))
                change(state, REG_RIP, rule->to, sink);
        }
    }
    for (UInt i = 0; i < redirect_count && !departure_count; i++)
        if (redirects[i].spec.seen >= redirects[i].spec.last)
            retire(&redirects[i]);
}

/* Flags under which the condition has the opposite value. Its lowest bit only negates it. */
static ULong opposite_flags(ULong flags, UInt condition)
{
    enum { BELOW_OR_EQUAL = 3, LESS_OR_EQUAL = 7 };
    static const ULong decisive[] = {OVERFLOW, CARRY, ZERO, ZERO, SIGN, PARITY, SIGN, ZERO};
    Bool less = !(flags & SIGN) != !(flags & OVERFLOW);
    if (condition / 2 == BELOW_OR_EQUAL && flags & CARRY)
        return flags & ~(ULong)(CARRY | ZERO);
    if (condition / 2 == LESS_OR_EQUAL && less)
        return (flags ^ SIGN) & ~(ULong)ZERO;
    return flags ^ decisive[condition / 2 % 8];
}

static void invert(Departure *departure, const RuleSpec *rule, GuestState *state, EventSink sink)
{
    ULong flags = guest_word(state, REG_EFLAGS);
    if (!departure->inverted)
        departure->flags = flags;
    departure->inverted = True;
    change(state, REG_EFLAGS, opposite_flags(flags, rule->condition), sink);
}

static const RuleSpec *find_jump(Departure *departure, GuestState *state, EventSink sink)
{
    while (departure->considered < redirect_count) {
        Redirect *redirect = &redirects[departure->considered++];
        const RuleSpec *rule = find_rule(redirect, RULE_JUMP, departure->pc, 0);
        if (rule && count_instance(redirect, sink))
            return rule;
        if ((rule = find_rule(redirect, RULE_INVERT, departure->pc, 0)) &&
            count_instance(redirect, sink))
            invert(departure, rule, state, sink);
    }
    return NULL;
}

Bool redirect_depart(GuestState *state, EventSink sink)
{
    /* One jump may lead to another. The bound ends a ring of them. */
    for (UInt jumps = 0; is_named(state->guest_RIP); jumps++) {
        for (UInt i = 0; i < redirect_count; i++)
            if (find_rule(&redirects[i], RULE_HALT, state->guest_RIP, 0))
                return False;
        Departure *departure = find_departure(state->guest_RIP, state->guest_RSP);
        if (!departure)
            departure = add_departure(state->guest_RIP, state->guest_RSP);
        const RuleSpec *jump = jumps <= redirect_count ? find_jump(departure, state, sink) : NULL;
        if (!jump)
            break;
        *departure = departures[--departure_count];
        change(state, REG_RIP, jump->to, sink);
    }
    return True;
}

ULong redirect_instances(void) { return instances; }

void redirect_reply_with_counts(void)
{
    Instance *counts = VG_(malloc)("counts", (redirect_count + 1) * sizeof *counts);
    for (UInt i = 0; i < redirect_count; i++)
        counts[i] = (Instance){redirects[i].spec.alteration, redirects[i].spec.seen};
    control_reply(counts, redirect_count * sizeof *counts);
    VG_(free)(counts);
}
