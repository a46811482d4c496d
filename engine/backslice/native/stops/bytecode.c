#include "stops/bytecode.h"

#include "float/unit.h"
#include "guest.h"

enum Opcode {
    ADD = 0x02, SUB, MUL, DIV_SIGNED, DIV_UNSIGNED, REM_SIGNED, REM_UNSIGNED,
    LSH, RSH_SIGNED, RSH_UNSIGNED,
    LOG_NOT = 0x0e, BIT_AND, BIT_OR, BIT_XOR, BIT_NOT, EQUAL, LESS_SIGNED, LESS_UNSIGNED,
    EXT, REF8, REF16, REF32, REF64,
    IF_GOTO = 0x20, GOTO, CONST8, CONST16, CONST32, CONST64, REG, END, DUP, POP, ZERO_EXT, SWAP,
    PICK = 0x32, ROT,
};

enum { STACK_SIZE = 64, MAX_OPERATIONS = 10000 };

/* After a failure it goes on harmlessly until the end of the operation. */
typedef struct {
    Program program;
    SizeT next;
    ULong stack[STACK_SIZE];
    UInt depth;
    Bool failed;
} Machine;

static ULong fail(Machine *machine)
{
    machine->failed = True;
    return 0;
}

static void push(Machine *machine, ULong value)
{
    if (machine->depth < STACK_SIZE)
        machine->stack[machine->depth++] = value;
    else
        fail(machine);
}

static ULong pop(Machine *machine)
{
    return machine->depth ? machine->stack[--machine->depth] : fail(machine);
}

static ULong peek(Machine *machine, ULong below)
{
    return below < machine->depth ? machine->stack[machine->depth - 1 - below] : fail(machine);
}

static ULong fetch(Machine *machine, UInt size)
{
    if (machine->next + size > machine->program.size)
        return fail(machine);
    ULong value = 0;
    while (size--)
        value = value << 8 | machine->program.code[machine->next++];
    return value;
}

static ULong load(Machine *machine, Addr address, SizeT size)
{
    if (guest_known(address, size) < size)
        return fail(machine);
    ULong value = 0;
    while (size--)
        value = value << 8 | ((const UChar *)address)[size];
    return value;
}

static ULong extend(ULong value, ULong bits, Bool is_signed)
{
    if (bits == 0 || bits >= 64)
        return bits ? value : 0;
    value <<= 64 - bits;
    return is_signed ? (ULong)((Long)value >> (64 - bits)) : value >> (64 - bits);
}

static ULong binary(Machine *machine, UInt opcode, ULong a, ULong b)
{
    if (b == 0 && opcode >= DIV_SIGNED && opcode <= REM_UNSIGNED)
        return fail(machine);
    switch (opcode) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    /* The most negative number over -1 would trap. */
    case DIV_SIGNED: return (Long)b == -1 ? -a : (ULong)((Long)a / (Long)b);
    case REM_SIGNED: return (Long)b == -1 ? 0 : (ULong)((Long)a % (Long)b);
    case DIV_UNSIGNED: return a / b;
    case REM_UNSIGNED: return a % b;
    case LSH: return b < 64 ? a << b : 0;
    case RSH_SIGNED: return (Long)a >> min_of(b, 63);
    case RSH_UNSIGNED: return b < 64 ? a >> b : 0;
    case BIT_AND: return a & b;
    case BIT_OR: return a | b;
    case BIT_XOR: return a ^ b;
    case EQUAL: return a == b;
    case LESS_SIGNED: return (Long)a < (Long)b;
    case LESS_UNSIGNED: return a < b;
    default: return fail(machine);
    }
}

static void execute(Machine *machine, UInt opcode, const GuestState *state)
{
    ULong a, b, c;
    switch (opcode) {
    case LOG_NOT:
        push(machine, !pop(machine));
        break;
    case BIT_NOT:
        push(machine, ~pop(machine));
        break;
    case EXT:
    case ZERO_EXT:
        push(machine, extend(pop(machine), fetch(machine, 1), opcode == EXT));
        break;
    case REF8 ... REF64:
        push(machine, load(machine, pop(machine), 1 << (opcode - REF8)));
        break;
    case IF_GOTO:
    case GOTO:
        a = fetch(machine, 2);
        if (opcode == GOTO || pop(machine))
            machine->next = a;
        break;
    case CONST8 ... CONST64:
        push(machine, fetch(machine, 1 << (opcode - CONST8)));
        break;
    case REG:
        a = fetch(machine, 2);
        if (a >= REG_MXCSR)
            float_settle();
        push(machine, a < REGISTER_WORDS ? guest_word(state, a) : fail(machine));
        break;
    case DUP:
    case PICK:
        push(machine, peek(machine, opcode == PICK ? fetch(machine, 1) : 0));
        break;
    case POP:
        pop(machine);
        break;
    case SWAP:
        b = pop(machine), a = pop(machine);
        push(machine, b), push(machine, a);
        break;
    case ROT:
        c = pop(machine), b = pop(machine), a = pop(machine);
        push(machine, c), push(machine, a), push(machine, b);
        break;
    default:
        b = pop(machine), a = pop(machine);
        push(machine, binary(machine, opcode, a, b));
    }
}

Bool bytecode_run(Program program, const GuestState *state, ULong *result)
{
    Machine machine; /* clearing its stack would cost more than a typical condition */
    machine.program = program;
    machine.next = machine.depth = 0;
    machine.failed = False;
    for (UInt i = 0; i < MAX_OPERATIONS && !machine.failed; i++) {
        UInt opcode = fetch(&machine, 1);
        if (opcode == END) {
            *result = pop(&machine);
            return !machine.failed;
        }
        execute(&machine, opcode, state);
    }
    return False;
}
