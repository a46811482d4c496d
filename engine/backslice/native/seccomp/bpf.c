#include "seccomp/bpf.h"

enum { CLASS = 0x7, WITH_INDEX = 0x8, OPERATION = 0xf0, SOURCE = 0xe0 };
enum { RETURNS_VALUE = 0x10, TO_VALUE = 0x80, SCRATCH_WORDS = 16 };
enum { ADD = 0, SUBTRACT = 0x10, MULTIPLY = 0x20, DIVIDE = 0x30, OR = 0x40, AND = 0x50 };
enum { SHIFT_LEFT = 0x60, SHIFT_RIGHT = 0x70, NEGATE = 0x80 };

static UInt load(const BpfInstruction *step, const BpfInput *input, const UInt *scratch)
{
    switch (step->code & SOURCE) {
    case BPF_INPUT: return ((const UInt *)input)[step->constant / sizeof(UInt)];
    case BPF_SCRATCH: return scratch[step->constant];
    case BPF_INPUT_SIZE: return sizeof *input;
    default: return step->constant;
    }
}

static UInt compute(UInt operation, UInt value, UInt operand)
{
    switch (operation) {
    case ADD: return value + operand;
    case SUBTRACT: return value - operand;
    case MULTIPLY: return value * operand;
    case DIVIDE: return value / operand;
    case OR: return value | operand;
    case AND: return value & operand;
    case SHIFT_LEFT: return value << operand % 32;
    case SHIFT_RIGHT: return value >> operand % 32;
    case NEGATE: return -value;
    default: return value ^ operand;
    }
}

static UInt jump_distance(const BpfInstruction *step, UInt value, UInt operand)
{
    UInt test = step->code & OPERATION;
    Bool holds = test == BPF_EQUAL      ? value == operand
                 : test == BPF_ABOVE    ? value > operand
                 : test == BPF_AT_LEAST ? value >= operand
                                        : (value & operand) != 0;
    return test == BPF_ALWAYS ? step->constant : holds ? step->if_true : step->if_false;
}

UInt bpf_run(const BpfInstruction *program, const BpfInput *input)
{
    UInt value = 0, index = 0, scratch[SCRATCH_WORDS];
    for (const BpfInstruction *step = program;; step++) {
        UInt operand = step->code & WITH_INDEX ? index : step->constant;
        switch (step->code & CLASS) {
        case BPF_LOAD: value = load(step, input, scratch); break;
        case BPF_LOAD_INDEX: index = load(step, input, scratch); break;
        case BPF_STORE: scratch[step->constant] = value; break;
        case BPF_STORE_INDEX: scratch[step->constant] = index; break;
        case BPF_JUMP: step += jump_distance(step, value, operand); break;
        case BPF_RETURN: return step->code & RETURNS_VALUE ? value : step->constant;
        case BPF_COPY: value = index = step->code & TO_VALUE ? index : value; break;
        default:
            if ((step->code & OPERATION) == DIVIDE && !operand)
                return 0;
            value = compute(step->code & OPERATION, value, operand);
        }
    }
}
