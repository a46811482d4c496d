#include "slicing/lanes.h"

static const Byte zero = {.known = True};

void byte_add(Byte *byte, Operand operand)
{
    byte->known = False;
    for (Operand *each = byte->from; each < byte->from + byte->count; each++) {
        if (each->item != operand.item || each->step != operand.step ||
            each->condition != operand.condition || operand.offset > each->offset + each->size ||
            each->offset > operand.offset + operand.size ||
            (operand.step == STEP_COPY && operand.offset != each->offset))
            continue;
        UInt end = max_of(each->offset + each->size, operand.offset + operand.size);
        each->offset = min_of(each->offset, operand.offset);
        each->size = end - each->offset;
        return;
    }
    tl_assert2(byte->count < MAX_ORIGINS, "an instruction has too many operands to slice");
    byte->from[byte->count++] = operand;
}

void byte_absorb(Byte *byte, const Byte *others, UInt count, UChar step)
{
    byte->known = False;
    for (const Byte *other = others; other < others + count; other++) {
        if (step < STEP_ADDRESS)
            byte->end = max_of(byte->end, other->end);
        for (UInt i = 0; i < other->count; i++) {
            Operand operand = other->from[i];
            operand.step = max_of(operand.step, step);
            byte_add(byte, operand);
        }
    }
}

void lanes_clear(Lanes *lanes, UInt width)
{
    lanes->width = width;
    for (Byte *byte = lanes->bytes; byte < lanes->bytes + width; byte++)
        byte->count = byte->known = byte->value = byte->end = 0;
}

void lanes_of_constant(Lanes *lanes, const IRConst *constant)
{
    IRType type = typeOfIRConst(constant);
    lanes_clear(lanes, type == Ity_I1 ? 1 : sizeofIRType(type));
    const UChar *bytes = (const UChar *)&constant->Ico;
    for (UInt i = 0; i < lanes->width; i++) {
        lanes->bytes[i].known = True;
        /* A vector constant has one bit for each byte. */
        lanes->bytes[i].value = lanes->width > 8 ? -(bytes[i / 8] >> i % 8 & 1) : bytes[i];
    }
}

static void copy(Lanes *result, UInt to, const Lanes *source, UInt from, UInt size)
{
    for (UInt i = 0; i < size; i++)
        result->bytes[to + i] = source->bytes[from + i];
}

static void fill(Lanes *result, UInt from, UInt end, const Byte *byte)
{
    for (UInt i = from; i < end; i++)
        result->bytes[i] = *byte;
}

/* Each lane of the result depends on that lane of the operands, and on all of a narrower one. */
static void by_lanes(Lanes *result, const Lanes *args, UInt count, UInt lane)
{
    for (UInt at = 0; at < result->width; at += lane) {
        Byte byte = {0};
        for (const Lanes *arg = args; arg < args + count; arg++) {
            Bool whole = arg->width != result->width;
            byte_absorb(&byte, arg->bytes + (whole ? 0 : at), whole ? arg->width : lane,
                        STEP_COMPUTE);
        }
        fill(result, at, at + lane, &byte);
    }
}

static void lowest_lane(Lanes *result, const Lanes *args, UInt count, UInt lane)
{
    by_lanes(result, args, count, lane);
    copy(result, lane, &args[0], lane, result->width - lane);
}

/* Carries only go up, which matters where a 32-bit sum is the low half of a wider one. */
static void with_carry(Lanes *result, const Lanes *args, UChar left, UChar right)
{
    for (UInt at = 0; at < result->width; at += 4) {
        UInt end = min_of(at + 4, result->width);
        Byte byte = {0};
        byte_absorb(&byte, args[0].bytes, end, left);
        byte_absorb(&byte, args[1].bytes, min_of(end, args[1].width), right);
        fill(result, at, end, &byte);
    }
}

/* A byte that equals `decisive` settles the result, and one that equals `neutral` leaves it. */
static void bitwise(Lanes *result, const Lanes *args, Int decisive, UChar neutral)
{
    for (UInt i = 0; i < result->width; i++) {
        const Byte *left = &args[0].bytes[i], *right = &args[1].bytes[i];
        if ((left->known && left->value == decisive) || (right->known && right->value == neutral)) {
            result->bytes[i] = *left;
        } else if ((right->known && right->value == decisive) ||
                   (left->known && left->value == neutral)) {
            result->bytes[i] = *right;
        } else {
            UChar step = left->known || right->known ? STEP_OFFSET : STEP_COMPUTE;
            byte_absorb(&result->bytes[i], left, 1, step);
            byte_absorb(&result->bytes[i], right, 1, step);
        }
    }
}

typedef enum { LEFT, RIGHT, RIGHT_SIGNED } Shift;

static void shift(Lanes *result, const Lanes *args, UInt lane, Shift way)
{
    const Byte *amount = &args[1].bytes[0];
    if (!amount->known || amount->value % 8 || amount->value >= 8 * lane) {
        if (way == LEFT && lane == result->width)
            with_carry(result, args, STEP_COMPUTE, STEP_COMPUTE);
        else
            by_lanes(result, args, 2, lane);
        return;
    }
    UInt by = amount->value / 8;
    for (UInt at = 0; at < result->width; at += lane) {
        Byte incoming = zero;
        if (way == RIGHT_SIGNED)
            byte_absorb(&incoming, &args[0].bytes[at + lane - 1], 1, STEP_COMPUTE);
        fill(result, at, at + lane, &incoming);
        copy(result, at + (way == LEFT ? by : 0), &args[0], at + (way == LEFT ? 0 : by), lane - by);
    }
}

static void widen(Lanes *result, const Lanes *arg, Bool is_signed)
{
    Byte high = zero;
    if (is_signed)
        byte_absorb(&high, &arg->bytes[arg->width - 1], 1, STEP_COMPUTE);
    copy(result, 0, arg, 0, arg->width);
    fill(result, arg->width, result->width, &high);
}

static void interleave(Lanes *result, const Lanes *args, UInt lane, Bool high)
{
    for (UInt at = 0; at < result->width; at += lane)
        copy(result, at, &args[1 - at / lane % 2],
             (high ? result->width / 2 : 0) + at / lane / 2 * lane, lane);
}

static void permute(Lanes *result, const Lanes *args, UInt lane)
{
    for (UInt at = 0; at < result->width; at += lane) {
        Byte byte = {0};
        byte_absorb(&byte, args[0].bytes, args[0].width, STEP_COMPUTE);
        byte_absorb(&byte, &args[1].bytes[at], 1, STEP_COMPUTE);
        fill(result, at, at + lane, &byte);
    }
}

static Bool same_copies(const Lanes *left, const Lanes *right)
{
    for (UInt i = 0; i < left->width; i++) {
        const Byte *a = &left->bytes[i], *b = &right->bytes[i];
        if (a->count != 1 || b->count != 1 || a->from[0].step != STEP_COPY ||
            VG_(memcmp)(a->from, b->from, sizeof(Operand)) != 0)
            return False;
    }
    return True;
}

static Bool is_among(IROp op, const IROp *ops)
{
    while (*ops && *ops != op)
        ops++;
    return *ops;
}

/* With the same register twice, these give a constant. */
static const IROp cancelling[] = {
    Iop_Xor8,       Iop_Xor16,      Iop_Xor32,      Iop_Xor64,      Iop_XorV128,    Iop_XorV256,
    Iop_Sub8,       Iop_Sub16,      Iop_Sub32,      Iop_Sub64,      Iop_Sub8x16,    Iop_Sub16x8,
    Iop_Sub32x4,    Iop_Sub64x2,    Iop_Sub8x32,    Iop_Sub16x16,   Iop_Sub32x8,    Iop_Sub64x4,
    Iop_CmpEQ8x16,  Iop_CmpEQ16x8,  Iop_CmpEQ32x4,  Iop_CmpEQ64x2,  Iop_CmpEQ8x32,  Iop_CmpEQ16x16,
    Iop_CmpEQ32x8,  Iop_CmpEQ64x4,  Iop_CmpGT8Sx16, Iop_CmpGT16Sx8, Iop_CmpGT32Sx4, Iop_CmpGT64Sx2,
    0};

static const IROp on_bytes[] = {
    Iop_Add8x16,    Iop_Add8x32,    Iop_Sub8x16,    Iop_Sub8x32,    Iop_CmpEQ8x16,  Iop_CmpEQ8x32,
    Iop_CmpGT8Sx16, Iop_CmpGT8Sx32, Iop_Min8Ux16,   Iop_Min8Ux32,   Iop_Min8Sx16,   Iop_Min8Sx32,
    Iop_Max8Ux16,   Iop_Max8Ux32,   Iop_Max8Sx16,   Iop_Max8Sx32,   Iop_Avg8Ux16,   Iop_Avg8Ux32,
    Iop_QAdd8Ux16,  Iop_QAdd8Ux32,  Iop_QAdd8Sx16,  Iop_QAdd8Sx32,  Iop_QSub8Ux16,  Iop_QSub8Ux32,
    Iop_QSub8Sx16,  Iop_QSub8Sx32,  Iop_SarN8x16,   Iop_SarN8x8,    Iop_Add8x8,     Iop_Sub8x8,
    Iop_Not16,      Iop_Not32,      Iop_Not64,      Iop_NotV128,    Iop_NotV256,    0};

static const IROp on_shorts[] = {
    Iop_Add16x8,    Iop_Add16x16,    Iop_Sub16x8,    Iop_Sub16x16,   Iop_Mul16x8,
    Iop_Mul16x16,   Iop_CmpEQ16x8,   Iop_CmpEQ16x16, Iop_CmpGT16Sx8, Iop_CmpGT16Sx16,
    Iop_Min16Sx8,   Iop_Min16Sx16,   Iop_Min16Ux8,   Iop_Min16Ux16,  Iop_Max16Sx8,
    Iop_Max16Sx16,  Iop_Max16Ux8,    Iop_Max16Ux16,  Iop_MulHi16Sx8, Iop_MulHi16Sx16,
    Iop_MulHi16Ux8, Iop_MulHi16Ux16, Iop_QAdd16Sx8,  Iop_QAdd16Sx16, Iop_QAdd16Ux8,
    Iop_QAdd16Ux16, Iop_QSub16Sx8,   Iop_QSub16Sx16, Iop_QSub16Ux8,  Iop_QSub16Ux16,
    Iop_Avg16Ux8,   Iop_Avg16Ux16,   Iop_Add16x4,    Iop_Sub16x4,    0};

static const IROp on_ints[] = {Iop_Add32x4,
                               Iop_Add32x8,
                               Iop_Sub32x4,
                               Iop_Sub32x8,
                               Iop_Mul32x4,
                               Iop_Mul32x8,
                               Iop_CmpEQ32x4,
                               Iop_CmpEQ32x8,
                               Iop_CmpGT32Sx4,
                               Iop_CmpGT32Sx8,
                               Iop_Min32Sx4,
                               Iop_Min32Sx8,
                               Iop_Min32Ux4,
                               Iop_Min32Ux8,
                               Iop_Max32Sx4,
                               Iop_Max32Sx8,
                               Iop_Max32Ux4,
                               Iop_Max32Ux8,
                               Iop_Add32Fx4,
                               Iop_Add32Fx8,
                               Iop_Sub32Fx4,
                               Iop_Sub32Fx8,
                               Iop_Mul32Fx4,
                               Iop_Mul32Fx8,
                               Iop_Div32Fx4,
                               Iop_Div32Fx8,
                               Iop_Min32Fx4,
                               Iop_Min32Fx8,
                               Iop_Max32Fx4,
                               Iop_Max32Fx8,
                               Iop_Sqrt32Fx4,
                               Iop_Sqrt32Fx8,
                               Iop_CmpEQ32Fx4,
                               Iop_CmpLT32Fx4,
                               Iop_CmpLE32Fx4,
                               Iop_CmpUN32Fx4,
                               Iop_I32StoF32x4,
                               Iop_I32StoF32x8,
                               Iop_F32toI32Sx4,
                               Iop_F32toI32Sx8,
                               Iop_Add32x2,
                               Iop_Sub32x2,
                               0};

static const IROp on_longs[] = {
    Iop_Add64x2,    Iop_Add64x4,    Iop_Sub64x2,    Iop_Sub64x4,    Iop_CmpEQ64x2, Iop_CmpEQ64x4,
    Iop_CmpGT64Sx2, Iop_CmpGT64Sx4, Iop_Add64Fx2,   Iop_Add64Fx4,   Iop_Sub64Fx2,  Iop_Sub64Fx4,
    Iop_Mul64Fx2,   Iop_Mul64Fx4,   Iop_Div64Fx2,   Iop_Div64Fx4,   Iop_Min64Fx2,  Iop_Min64Fx4,
    Iop_Max64Fx2,   Iop_Max64Fx4,   Iop_Sqrt64Fx2,  Iop_Sqrt64Fx4,  Iop_CmpEQ64Fx2, Iop_CmpLT64Fx2,
    Iop_CmpLE64Fx2, Iop_CmpUN64Fx2, 0};

static const IROp on_lowest_float[] = {
    Iop_Add32F0x4,   Iop_Sub32F0x4,   Iop_Mul32F0x4,   Iop_Div32F0x4,      Iop_Min32F0x4,
    Iop_Max32F0x4,   Iop_Sqrt32F0x4,  Iop_CmpEQ32F0x4, Iop_CmpLT32F0x4,    Iop_CmpLE32F0x4,
    Iop_CmpUN32F0x4, Iop_RecipEst32F0x4, Iop_RSqrtEst32F0x4, 0};

static const IROp on_lowest_double[] = {Iop_Add64F0x2,   Iop_Sub64F0x2,   Iop_Mul64F0x2,
                                        Iop_Div64F0x2,   Iop_Min64F0x2,   Iop_Max64F0x2,
                                        Iop_Sqrt64F0x2,  Iop_CmpEQ64F0x2, Iop_CmpLT64F0x2,
                                        Iop_CmpLE64F0x2, Iop_CmpUN64F0x2, 0};

/* Returns whether the operation only moves bytes. */
static Bool rearrange(Lanes *result, IROp op, const Lanes *args, UInt count)
{
    UInt width = result->width;
    switch (op) {
    case Iop_8Uto16: case Iop_8Uto32: case Iop_8Uto64: case Iop_16Uto32: case Iop_16Uto64:
    case Iop_32Uto64: case Iop_32UtoV128: case Iop_64UtoV128: case Iop_1Uto8: case Iop_1Uto32:
    case Iop_1Uto64:
        widen(result, args, False);
        break;
    case Iop_8Sto16: case Iop_8Sto32: case Iop_8Sto64: case Iop_16Sto32: case Iop_16Sto64:
    case Iop_32Sto64:
        widen(result, args, True);
        break;
    case Iop_16to8: case Iop_32to8: case Iop_32to16: case Iop_64to8: case Iop_64to16:
    case Iop_64to32: case Iop_128to64: case Iop_V128to32: case Iop_V128to64: case Iop_V256to64_0:
    case Iop_V256toV128_0: case Iop_ReinterpF64asI64: case Iop_ReinterpI64asF64:
    case Iop_ReinterpF32asI32: case Iop_ReinterpI32asF32:
        copy(result, 0, args, 0, width);
        break;
    case Iop_16HIto8: case Iop_32HIto16: case Iop_64HIto32: case Iop_128HIto64:
    case Iop_V128HIto64: case Iop_V256to64_1: case Iop_V256toV128_1:
        copy(result, 0, args, width, width);
        break;
    case Iop_V256to64_2: case Iop_V256to64_3:
        copy(result, 0, args, op == Iop_V256to64_2 ? 16 : 24, width);
        break;
    case Iop_8HLto16: case Iop_16HLto32: case Iop_32HLto64: case Iop_64HLto128:
    case Iop_64HLtoV128: case Iop_V128HLtoV256: case Iop_64x4toV256:
        for (UInt i = 0; i < count; i++)
            copy(result, (count - 1 - i) * args[i].width, &args[i], 0, args[i].width);
        break;
    case Iop_SetV128lo32: case Iop_SetV128lo64:
        copy(result, 0, &args[0], 0, width);
        copy(result, 0, &args[1], 0, args[1].width);
        break;
    case Iop_InterleaveLO8x16: case Iop_InterleaveLO8x8: interleave(result, args, 1, False); break;
    case Iop_InterleaveHI8x16: case Iop_InterleaveHI8x8: interleave(result, args, 1, True); break;
    case Iop_InterleaveLO16x8: case Iop_InterleaveLO16x4: interleave(result, args, 2, False); break;
    case Iop_InterleaveHI16x8: case Iop_InterleaveHI16x4: interleave(result, args, 2, True); break;
    case Iop_InterleaveLO32x4: case Iop_InterleaveLO32x2: interleave(result, args, 4, False); break;
    case Iop_InterleaveHI32x4: case Iop_InterleaveHI32x2: interleave(result, args, 4, True); break;
    case Iop_InterleaveLO64x2: interleave(result, args, 8, False); break;
    case Iop_InterleaveHI64x2: interleave(result, args, 8, True); break;
    default:
        return False;
    }
    return True;
}

/* Returns whether it is one of the operations whose carries, masks or shifts we follow. */
static Bool calculate(Lanes *result, IROp op, const Lanes *args)
{
    switch (op) {
    case Iop_Add64: with_carry(result, args, STEP_OFFSET, STEP_OFFSET); break;
    case Iop_Sub64: with_carry(result, args, STEP_OFFSET, STEP_COMPUTE); break;
    case Iop_Mul64: with_carry(result, args, STEP_COMPUTE, STEP_COMPUTE); break;
    case Iop_And8: case Iop_And16: case Iop_And32: case Iop_And64: case Iop_AndV128:
    case Iop_AndV256:
        bitwise(result, args, 0, 0xff);
        break;
    case Iop_Or8: case Iop_Or16: case Iop_Or32: case Iop_Or64: case Iop_OrV128: case Iop_OrV256:
        bitwise(result, args, 0xff, 0);
        break;
    case Iop_Xor8: case Iop_Xor16: case Iop_Xor32: case Iop_Xor64: case Iop_XorV128:
    case Iop_XorV256:
        bitwise(result, args, -1, 0);
        break;
    case Iop_Shl16: case Iop_ShlN16x8: case Iop_ShlN16x16: shift(result, args, 2, LEFT); break;
    case Iop_Shl32: case Iop_ShlN32x4: case Iop_ShlN32x8: shift(result, args, 4, LEFT); break;
    case Iop_Shl64: case Iop_ShlN64x2: case Iop_ShlN64x4: shift(result, args, 8, LEFT); break;
    case Iop_Shr16: case Iop_ShrN16x8: case Iop_ShrN16x16: shift(result, args, 2, RIGHT); break;
    case Iop_Shr32: case Iop_ShrN32x4: case Iop_ShrN32x8: shift(result, args, 4, RIGHT); break;
    case Iop_Shr64: case Iop_ShrN64x2: case Iop_ShrN64x4: shift(result, args, 8, RIGHT); break;
    case Iop_SarN16x8: case Iop_SarN16x16: shift(result, args, 2, RIGHT_SIGNED); break;
    case Iop_Sar32:
    case Iop_SarN32x4:
    case Iop_SarN32x8: shift(result, args, 4, RIGHT_SIGNED); break;
    case Iop_Sar64: shift(result, args, 8, RIGHT_SIGNED); break;
    case Iop_Perm8x16:
    case Iop_PermOrZero8x16:
    case Iop_PermOrZero8x8: permute(result, args, 1); break;
    case Iop_Perm32x4: case Iop_Perm32x8: permute(result, args, 4); break;
    default:
        return False;
    }
    return True;
}

static void count_as_arithmetic(Lanes *result, IROp op)
{
    UChar least = op >= Iop_Or8 && op <= Iop_Xor64    ? STEP_OFFSET
                  : op >= Iop_Shl8 && op <= Iop_Sar64 ? STEP_COMPUTE
                                                      : STEP_COPY;
    for (Byte *byte = result->bytes; byte < result->bytes + result->width; byte++)
        for (UInt i = 0; i < byte->count; i++)
            byte->from[i].step = max_of(byte->from[i].step, least);
}

void lanes_apply(Lanes *result, IROp op, const Lanes *args, UInt count, Bool shuffling)
{
    if (count == 2 && is_among(op, cancelling) && same_copies(&args[0], &args[1]))
        return;
    if (rearrange(result, op, args, count) || calculate(result, op, args)) {
        if (!shuffling)
            count_as_arithmetic(result, op);
        return;
    }
    static const IROp *const by_size[] = {on_bytes, on_shorts, on_ints, on_longs};
    for (UInt i = 0; i < 4; i++) {
        if (is_among(op, by_size[i])) {
            by_lanes(result, args, count, 1 << i);
            return;
        }
    }
    if (is_among(op, on_lowest_float) || is_among(op, on_lowest_double))
        lowest_lane(result, args, count, is_among(op, on_lowest_float) ? 4 : 8);
    else
        by_lanes(result, args, count, result->width);
}
