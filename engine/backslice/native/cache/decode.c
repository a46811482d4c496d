#include "cache/decode.h"

/* What follows each opcode, in rows of 16:
     .  nothing           m  ModRM              !  the opcode is not valid
     b  a byte            B  ModRM and a byte   t  ModRM, and for `test` a byte
     z  2 or 4 bytes      Z  ModRM and those    T  ModRM, and for `test` 2 or 4 bytes
     w  2 bytes           W  ModRM and those    e  3 bytes, and d  4 bytes
     v  2, 4 or 8 bytes   a  an address         r  a ModRM that always names registers */
static const char primary_operands[] = "mmmmbz!!mmmmbz!!"
                                       "mmmmbz!!mmmmbz!!"
                                       "mmmmbz!!mmmmbz!!"
                                       "mmmmbz!!mmmmbz!!"
                                       "!!!!!!!!!!!!!!!!"
                                       "................"
                                       "!!!m!!!!zZbB...."
                                       "bbbbbbbbbbbbbbbb"
                                       "BZ!Bmmmmmmmmmmmm"
                                       "..........!....."
                                       "aaaa....bz......"
                                       "bbbbbbbbvvvvvvvv"
                                       "BBw.!!BZe.w..b!."
                                       "mmmm!!!.mmmmmmmm"
                                       "bbbbbbbbdd!b...."
                                       "!.!!..tT......mm";

static const char escaped_operands[] = "mmmm!.....!.!m.B"
                                       "mmmmmmmmmmmmmmmm"
                                       "rrrr!!!!mmmmmmmm"
                                       "......!.!!!!!!!!"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "BBBBmmm.mmmmmmmm"
                                       "dddddddddddddddd"
                                       "mmmmmmmmmmmmmmmm"
                                       "...mBmmm...mBmmm"
                                       "mmmmmmmmmmBmmmmm"
                                       "mmBmBBBm........"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm";

enum { XOP_MAP_WITH_BYTE = 8, XOP_MAP_WITH_FOUR_BYTES = 10 };

typedef struct {
    const uint8_t *bytes;
    unsigned available;
    unsigned used;
} Input;

static uint8_t peek(const Input *input)
{
    return input->used < input->available ? input->bytes[input->used] : 0;
}

static uint8_t take(Input *input)
{
    uint8_t byte = peek(input);
    input->used++;
    return byte;
}

static uint8_t prefix_bit(uint8_t byte)
{
    switch (byte) {
    case 0x66:
        return PREFIX_66;
    case 0xf3:
        return PREFIX_F3;
    case 0xf2:
        return PREFIX_F2;
    case 0x67:
        return PREFIX_67;
    case 0xf0:
        return PREFIX_LOCK;
    case 0x64:
        return PREFIX_FS;
    case 0x65:
        return PREFIX_GS;
    case 0x26:
    case 0x2e:
    case 0x36:
    case 0x3e:
        return PREFIX_FLAT_SEGMENT;
    default:
        return 0;
    }
}

static void take_prefixes(Input *input, Instruction *instruction)
{
    for (;; input->used++) {
        uint8_t byte = peek(input), bit = prefix_bit(byte);
        if (bit) {
            instruction->prefixes |= bit;
            instruction->rex = 0; /* it counts only just before the opcode */
        } else if ((byte & 0xf0) == REX) {
            instruction->rex = byte;
            instruction->rex_at = input->used;
        } else {
            return;
        }
    }
}

static void take_vector_prefix(Input *input, Instruction *instruction, enum Encoding encoding)
{
    static const uint8_t implied[] = {0, PREFIX_66, PREFIX_F3, PREFIX_F2};
    instruction->encoding = encoding;
    instruction->rex_at = input->used - 1;
    uint8_t first = take(input), last = first;
    if (encoding == ENCODING_VEX2) {
        instruction->map = MAP_0F;
        instruction->rex = first & 0x80 ? 0 : REX_R;
    } else {
        last = take(input);
        instruction->map = first & (encoding == ENCODING_EVEX ? 7 : 31);
        instruction->rex = (~first >> 5 & 7) | (last & 0x80 ? REX_W : 0);
    }
    input->used += encoding == ENCODING_EVEX;
    instruction->vvvv = ~last >> 3 & 15;
    instruction->is_256_bits = last & 4;
    instruction->prefixes |= implied[last & 3];
}

static void take_opcode(Input *input, Instruction *instruction)
{
    uint8_t first = take(input);
    if (first == 0xc5) {
        take_vector_prefix(input, instruction, ENCODING_VEX2);
    } else if (first == 0xc4) {
        take_vector_prefix(input, instruction, ENCODING_VEX3);
    } else if (first == 0x62) {
        take_vector_prefix(input, instruction, ENCODING_EVEX);
    } else if (first == 0x8f && (peek(input) & 31) >= XOP_MAP_WITH_BYTE) {
        take_vector_prefix(input, instruction, ENCODING_XOP);
    } else if (first == 0x0f) {
        instruction->map = peek(input) == 0x38 ? MAP_0F38 : peek(input) == 0x3a ? MAP_0F3A : MAP_0F;
        input->used += instruction->map != MAP_0F;
    } else {
        input->used--;
    }
    instruction->opcode = take(input);
}

static char operands_of(const Instruction *instruction)
{
    switch (instruction->map) {
    case MAP_PRIMARY:
        return instruction->encoding == ENCODING_LEGACY ? primary_operands[instruction->opcode] : '!';
    case MAP_0F:
        if (instruction->opcode == 0x78 && instruction->encoding == ENCODING_LEGACY &&
            instruction->prefixes & (PREFIX_66 | PREFIX_F2))
            return 'W'; /* extrq and insertq */
        return escaped_operands[instruction->opcode];
    case MAP_0F3A:
    case XOP_MAP_WITH_BYTE:
        return 'B';
    case XOP_MAP_WITH_FOUR_BYTES:
        return 'Z';
    default:
        return 'm';
    }
}

static bool has_modrm(char operands)
{
    return operands == 'm' || operands == 'r' || operands == 't' || (operands >= 'A' && operands <= 'Z');
}

static void take_address(Input *input, uint8_t modrm)
{
    enum { WITH_SIB = 4, NO_BASE = 5 };
    unsigned mod = modrm >> 6, base = modrm & 7;
    if (mod == 3)
        return;
    if (base == WITH_SIB)
        base = take(input) & 7;
    input->used += mod == 1 ? 1 : mod == 2 || base == NO_BASE ? 4 : 0;
}

static unsigned immediate_size(const Instruction *instruction, char operands)
{
    bool wide = instruction->rex & REX_W, is_test = modrm_reg(instruction) < 2;
    unsigned usual = instruction->prefixes & PREFIX_66 && !wide ? 2 : 4;
    switch (operands) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
    case 'W':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return wide ? 8 : usual;
    case 'a':
        return instruction->prefixes & PREFIX_67 ? 4 : 8;
    case 't':
        return is_test ? 1 : 0;
    case 'T':
        return is_test ? usual : 0;
    default:
        return 0;
    }
}

bool decode(const uint8_t *bytes, unsigned available, Instruction *instruction)
{
    Input input = {bytes, available < LONGEST_INSTRUCTION ? available : LONGEST_INSTRUCTION, 0};
    *instruction = (Instruction){.bytes = bytes};
    take_prefixes(&input, instruction);
    take_opcode(&input, instruction);
    char operands = operands_of(instruction);
    if (has_modrm(operands)) {
        instruction->modrm_at = input.used;
        instruction->modrm = take(&input) | (operands == 'r' ? 0xc0 : 0);
        take_address(&input, instruction->modrm);
    }
    instruction->immediate_at = input.used;
    instruction->length = input.used + immediate_size(instruction, operands);
    return operands != '!' && instruction->length <= input.available;
}
