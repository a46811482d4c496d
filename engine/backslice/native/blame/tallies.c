#include "blame/tallies.h"

#include "pub_tool_oset.h"

typedef struct Account {
    const Hint *hint;
    UInt tally[2]; /* from 1, by whether it jumped */
    ULong count;
} Account;

Buffer tallies;

static OSet *hints;

void hints_add(const Hint *list, UInt count)
{
    if (!hints)
        hints = VG_(OSetGen_Create)(0, NULL, VG_(malloc), "hints", VG_(free));
    for (const Hint *each = list; each < list + count; each++) {
        Hint *hint = VG_(OSetGen_Lookup)(hints, &each->pc);
        if (hint) { /* other code has had this address */
            *hint = *each;
            continue;
        }
        hint = VG_(OSetGen_AllocNode)(hints, sizeof *hint);
        *hint = *each;
        VG_(OSetGen_Insert)(hints, hint);
    }
}

static Account *account_of(Instruction *instruction)
{
    static const Hint none;
    if (!instruction->account) {
        const Hint *hint = hints ? VG_(OSetGen_Lookup)(hints, &instruction->pc) : NULL;
        instruction->account = VG_(calloc)("account", 1, sizeof(Account));
        instruction->account->hint = hint ? hint : &none;
    }
    return instruction->account;
}

const Hint *hint_of(Instruction *instruction) { return account_of(instruction)->hint; }

/* Returns whether it is a new greatest. */
static Bool raise_to(ULong *greatest, float other)
{
    if (other <= float_of(*greatest))
        return False;
    *greatest = bits_of(other);
    return True;
}

static void keep_instance(Tally *into, ULong clock, ULong later, float blame)
{
    UInt at = min_of(into->count, KEPT_INSTANCES);
    for (; at && blame > float_of(into->blames[at - 1]); at--) {
        if (at < KEPT_INSTANCES) {
            into->clocks[at] = into->clocks[at - 1];
            into->later[at] = into->later[at - 1];
            into->blames[at] = into->blames[at - 1];
        }
    }
    if (at < KEPT_INSTANCES) {
        into->clocks[at] = clock;
        into->later[at] = later;
        into->blames[at] = bits_of(blame);
    }
}

void tally(Instruction *instruction, Bool taken, ULong clock, Weight weight, Weight beside)
{
    UInt *number = &account_of(instruction)->tally[taken], line = instruction->site->line;
    if (!*number) {
        *(Tally *)buffer_grow(&tallies, sizeof(Tally)) =
            (Tally){.pc = instruction->pc, .line = line, .taken = taken, .last = clock};
        *number = tallies.size / sizeof(Tally);
    }
    Tally *into = (Tally *)tallies.data + *number - 1;
    float blame = net_blame(weight);
    keep_instance(into, clock, instruction->account->count++, blame);
    into->count++;
    into->first = clock;
    raise_to(&into->blame, blame);
    raise_to(&into->echo, weight[ECHO] * (1 - weight[TRUST]));
    into->trust_sum = bits_of(float_of(into->trust_sum) + weight[TRUST]);
    if (route_of(weight) >> LINK_BITS != line && raise_to(&into->passed, blame)) {
        into->user = route_of(weight) >> LINK_BITS;
        into->link = route_of(weight) % (1 << LINK_BITS);
    }
    if (raise_to(&into->beside, net_blame(beside))) {
        into->beside_clock = clock;
        into->beside_user = route_of(beside) >> LINK_BITS;
    }
}
