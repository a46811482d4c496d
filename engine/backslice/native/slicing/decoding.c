#include "slicing/decoding.h"

#include "float/instructions.h"
#include "guest.h"

static UInt no_self_check(void *opaque UNUSED, VexRegisterUpdates *updates UNUSED,
                          const VexGuestExtents *extents UNUSED)
{
    return 0;
}

static Bool no_chasing(void *opaque UNUSED, Addr address UNUSED) { return False; }

const IRSB *translate_alone(Addr pc, const TracedInstruction *traced)
{
    UChar code[64] = {0};
    VG_(memcpy)(code, traced->code, traced->length);
    VexGuestExtents extents;
    VexTranslateArgs args = {.guest_bytes = code,
                             .guest_bytes_addr = pc,
                             .chase_into_ok = no_chasing,
                             .guest_extents = &extents,
                             .needs_self_check = no_self_check,
                             .disp_cp_xassisted = code /* never used, but must be there */};
    VG_(machine_get_VexArchInfo)(&args.arch_guest, &args.archinfo_guest);
    args.arch_host = args.arch_guest;
    args.archinfo_host = args.archinfo_guest;
    LibVEX_default_VexAbiInfo(&args.abiinfo_both);
    args.abiinfo_both.guest_stack_redzone_size = VG_STACK_REDZONE_SZB;
    args.abiinfo_both.guest_amd64_assume_fs_is_const = True;
    args.abiinfo_both.guest_amd64_assume_gs_is_const = True;

    vex_control.guest_max_insns = 1; /* the walker never translates anything else */
    float_shows_dependences = True;
    VexTranslateResult result;
    VexRegisterUpdates updates;
    const IRSB *translated = LibVEX_FrontEnd(&args, &result, &updates);
    tl_assert(translated);
    return translated;
}

enum { UNTRACKED = -1, THUNK_OP = 0, THUNK_LEFT, THUNK_RIGHT, THUNK_OLD, THUNK_WORDS };

/* VEX's numbers for what set the flags. */
enum {
    FIRST_SUB = 5,
    LAST_SUB = 8,
    FIRST_LOGIC = 17,
    LAST_LOGIC = 20,
    FIRST_INC = 21,
    LAST_DEC = 28
};

static Byte contents[PLACE_COUNT];
static Bool written[PLACE_COUNT];
static Lanes thunk[THUNK_WORDS];
static Bool thunk_written[THUNK_WORDS];

void registers_reset(void)
{
    VG_(memset)(written, 0, sizeof written);
    VG_(memset)(thunk_written, 0, sizeof thunk_written);
}

static Bool within(Int offset, Int start, Int size)
{
    return offset >= start && offset < start + size;
}

static Int place_of(Int offset)
{
    Int word = guest_word_at(offset);
    if (word >= 0)
        return word == REG_RSP ? UNTRACKED : 8 * word + offset % 8;
    if (within(offset, GUEST_OFFSET(guest_YMM0), PLACE_COUNT - PLACE_YMM))
        return PLACE_YMM + offset - GUEST_OFFSET(guest_YMM0);
    if (within(offset, GUEST_OFFSET(guest_FPREG), 64))
        return PLACE_X87 + offset - GUEST_OFFSET(guest_FPREG);
    if (within(offset, GUEST_OFFSET(guest_FC3210), 8))
        return 8 * REG_FSTAT + offset - GUEST_OFFSET(guest_FC3210);
    return UNTRACKED;
}

Bool uses_vectors(const IRSB *code)
{
    for (Int i = 0; i < code->stmts_used; i++) {
        const IRStmt *each = code->stmts[i];
        if (each->tag == Ist_Put && place_of(each->Ist.Put.offset) >= PLACE_YMM)
            return True;
        if (each->tag == Ist_WrTmp && each->Ist.WrTmp.data->tag == Iex_Get &&
            place_of(each->Ist.WrTmp.data->Iex.Get.offset) >= PLACE_YMM)
            return True;
    }
    return False;
}

static Int thunk_word(Int offset)
{
    Int start = GUEST_OFFSET(guest_CC_OP);
    return within(offset, start, 8 * THUNK_WORDS) ? (offset - start) / 8 : UNTRACKED;
}

static Byte read_place(Int place)
{
    if (written[place])
        return contents[place];
    return (Byte){.count = 1, .from = {{.offset = place, .size = 1, .item = REGISTER_ITEM}}};
}

static Byte read_offset(Int offset)
{
    Int place = place_of(offset), word = thunk_word(offset);
    if (place != UNTRACKED)
        return read_place(place);
    if (word == UNTRACKED)
        return (Byte){.end = guest_word_at(offset) == REG_RSP ? END_STACK_ADDRESS : 0};
    if (thunk_written[word])
        return thunk[word].bytes[offset % 8];
    return (Byte){.count = 1, .from = {{PLACE_CARRY, 2, REGISTER_ITEM, STEP_COMPUTE, 0, False}}};
}

static void write_place(Int place, const Byte *byte)
{
    contents[place] = *byte;
    written[place] = True;
}

static void write_offset(Int offset, const Byte *byte)
{
    Int place = place_of(offset), word = thunk_word(offset);
    if (place != UNTRACKED) {
        write_place(place, byte);
    } else if (word != UNTRACKED) {
        thunk[word].bytes[offset % 8] = *byte;
        thunk_written[word] = True;
    }
}

void registers_get(Lanes *value, Int offset)
{
    for (UInt i = 0; i < value->width; i++)
        value->bytes[i] = read_offset(offset + i);
}

void registers_put(Int offset, const Lanes *value)
{
    for (UInt i = 0; i < value->width; i++)
        write_offset(offset + i, &value->bytes[i]);
}

void registers_absorb(Byte *summary, Int offset, UInt size)
{
    for (UInt i = 0; i < size; i++) {
        Byte byte = read_offset(offset + i);
        byte_absorb(summary, &byte, 1, STEP_COMPUTE);
    }
}

void registers_overwrite(Int offset, UInt size, const Byte *summary, Bool keeps_old)
{
    for (UInt i = 0; i < size; i++) {
        Byte byte = *summary, old = read_offset(offset + i);
        if (keeps_old)
            byte_absorb(&byte, &old, 1, STEP_COPY);
        write_offset(offset + i, &byte);
    }
}

static Int x87_place(Int index) { return PLACE_X87 + 8 * (index & 7); }

void registers_get_x87(Lanes *value, Int index)
{
    for (UInt i = 0; i < 8; i++)
        value->bytes[i] = read_place(x87_place(index) + i);
}

void registers_put_x87(Int index, const Lanes *value)
{
    for (UInt i = 0; i < 8; i++)
        write_place(x87_place(index) + i, &value->bytes[i]);
}

static void settle_flags(void)
{
    if (!thunk_written[THUNK_OP])
        return;
    const Byte *op = &thunk[THUNK_OP].bytes[0];
    Int kind = op->known ? op->value : -1;
    Bool keeps_carry = kind >= FIRST_INC && kind <= LAST_DEC;
    Bool compares =
        (kind >= FIRST_SUB && kind <= LAST_SUB) || (kind >= FIRST_LOGIC && kind <= LAST_LOGIC);
    Byte flags = {.end = END_COMPUTED};
    for (UInt word = 0; word < (keeps_carry ? THUNK_OLD : THUNK_WORDS); word++)
        if (thunk_written[word])
            byte_absorb(&flags, thunk[word].bytes, 8, compares ? STEP_COMPARE : STEP_COMPUTE);
    write_place(PLACE_FLAGS, &flags);
    if (!keeps_carry)
        write_place(PLACE_CARRY, &flags);
}

static Bool is_unchanged(Int place)
{
    const Byte *byte = &contents[place];
    const Operand *only = &byte->from[0];
    return !written[place] || (byte->count == 1 && only->step == STEP_COPY && !only->condition &&
                               only->item == REGISTER_ITEM && only->offset == place);
}

/* Renumbers the x87 registers from the new top. Those that merely shift do so silently. */
static void turn_x87(OutputList *list, Int turn)
{
    for (Int index = 0; index < 8; index++) {
        Lanes value;
        registers_get_x87(&value, index + turn);
        UInt first = list->count;
        outputs_add(list, (Operand){.offset = x87_place(index), .size = 8, .item = REGISTER_ITEM},
                    value.bytes);
        if (!written[x87_place(index + turn)])
            list->outputs[first].role = ROLE_SILENT;
    }
    VG_(memset)(&written[PLACE_X87], 0, 64);
}

void registers_add_outputs(OutputList *list, Int turn)
{
    settle_flags();
    if (turn & 7)
        turn_x87(list, turn);
    for (Int place = 0, end; place < PLACE_COUNT; place = end + 1) {
        for (end = place; end < PLACE_COUNT && !is_unchanged(end);)
            end++;
        if (end > place)
            outputs_add(list,
                        (Operand){.offset = place, .size = end - place, .item = REGISTER_ITEM},
                        &contents[place]);
    }
}
