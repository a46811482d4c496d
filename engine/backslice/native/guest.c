#include "guest.h"

#include "float/state.h"
#include "replay/unrecorded.h"

UInt guest_thread;

static const Int general_offsets[REG_RIP + 1] = {
    GUEST_OFFSET(guest_RAX), GUEST_OFFSET(guest_RBX), GUEST_OFFSET(guest_RCX),
    GUEST_OFFSET(guest_RDX), GUEST_OFFSET(guest_RSI), GUEST_OFFSET(guest_RDI),
    GUEST_OFFSET(guest_RBP), GUEST_OFFSET(guest_RSP), GUEST_OFFSET(guest_R8),
    GUEST_OFFSET(guest_R9),  GUEST_OFFSET(guest_R10), GUEST_OFFSET(guest_R11),
    GUEST_OFFSET(guest_R12), GUEST_OFFSET(guest_R13), GUEST_OFFSET(guest_R14),
    GUEST_OFFSET(guest_R15), GUEST_OFFSET(guest_RIP),
};

enum {
    MXCSR_ROUNDING_SHIFT = 13,
    FCTRL_ROUNDING_SHIFT = 10,
    FSTAT_CONDITIONS = 0x4700,
    FTAG_EMPTY = 3,
};

void guest_load(ThreadId tid, GuestState *state)
{
    VG_(get_shadow_regs_area)(tid, (UChar *)state, 0, 0, sizeof *state);
}

void guest_store(ThreadId tid, const GuestState *state)
{
    /* The fields before the registers are the scheduler's. */
    Int first = GUEST_OFFSET(guest_RAX);
    VG_(set_shadow_regs_area)(tid, 0, first, sizeof *state - first, (const UChar *)state + first);
}

/* Where a word that VEX stores as it is lives, or -1. */
static Int plain_offset(UInt word)
{
    if (word <= REG_RIP)
        return general_offsets[word];
    if (word >= REG_X87_EXPONENTS)
        return X87_EXPONENTS_OFFSET + 8 * (word - REG_X87_EXPONENTS);
    if (word >= REG_YMM)
        return GUEST_OFFSET(guest_YMM0) + 8 * (word - REG_YMM);
    if (word >= REG_X87)
        return GUEST_OFFSET(guest_FPREG) + 8 * (word - REG_X87);
    if (word == REG_FS_BASE)
        return GUEST_OFFSET(guest_FS_CONST);
    return word == REG_GS_BASE ? GUEST_OFFSET(guest_GS_CONST) : -1;
}

static ULong kept_status(void) { return float_is_exact() ? 0xffff & ~FSTAT_TOP : FSTAT_CONDITIONS; }

ULong guest_word(const GuestState *state, UInt word)
{
    ULong value = 0;
    switch (word) {
    case REG_EFLAGS:
        return LibVEX_GuestAMD64_get_rflags(state) | EFLAGS_ALWAYS_SET;
    case REG_MXCSR:
        if (float_is_exact())
            return float_mxcsr(state);
        return MXCSR_DEFAULT | (state->guest_SSEROUND & 3) << MXCSR_ROUNDING_SHIFT;
    case REG_FCTRL:
        if (float_is_exact())
            return state->guest_FPROUND ^ FCTRL_DEFAULT;
        return FCTRL_DEFAULT | (state->guest_FPROUND & 3) << FCTRL_ROUNDING_SHIFT;
    case REG_FSTAT:
        return (state->guest_FC3210 & kept_status()) | (state->guest_FTOP & 7) << FSTAT_TOP_SHIFT;
    case REG_FTAG:
        for (Int i = 0; i < 8; i++)
            value |= state->guest_FPTAG[i] ? 0 : FTAG_EMPTY << 2 * i;
        return value;
    default:
        __builtin_memcpy(&value, (const UChar *)state + plain_offset(word), sizeof value);
        return value;
    }
}

void guest_set_word(GuestState *state, UInt word, ULong value)
{
    switch (word) {
    case REG_EFLAGS:
        /* VEX sets these three when their bit is set, and otherwise leaves them alone. */
        state->guest_DFLAG = 1;
        state->guest_IDFLAG = state->guest_ACFLAG = 0;
        LibVEX_GuestAMD64_put_rflags(value, state);
        break;
    case REG_MXCSR:
        if (float_is_exact())
            float_set_mxcsr(state, value);
        else
            state->guest_SSEROUND = value >> MXCSR_ROUNDING_SHIFT & 3;
        break;
    case REG_FCTRL:
        state->guest_FPROUND =
            float_is_exact() ? (UShort)value ^ FCTRL_DEFAULT : value >> FCTRL_ROUNDING_SHIFT & 3;
        break;
    case REG_FSTAT:
        state->guest_FC3210 = value & kept_status();
        state->guest_FTOP = value >> FSTAT_TOP_SHIFT & 7;
        break;
    case REG_FTAG:
        for (Int i = 0; i < 8; i++)
            state->guest_FPTAG[i] = (value >> 2 * i & 3) != FTAG_EMPTY;
        break;
    default:
        __builtin_memcpy((UChar *)state + plain_offset(word), &value, sizeof value);
    }
}

SizeT guest_registers(const GuestState *state, Registers *registers)
{
    for (UInt word = 0; word < REG_X87; word++)
        registers->word[word] = guest_word(state, word);
    copy_bytes(&registers->word[REG_X87], state->guest_FPREG, 8 * (REG_YMM - REG_X87));
    copy_bytes(&registers->word[REG_YMM], state->guest_YMM0, 8 * (REG_X87_EXPONENTS - REG_YMM));
    for (UInt word = REG_X87_EXPONENTS; word < REGISTER_WORDS; word++)
        registers->word[word] = guest_word(state, word);
    return 8 * (float_is_exact() ? REGISTER_WORDS : REG_X87_EXPONENTS);
}

Int guest_word_at(Int offset)
{
    for (Int word = 0; word < REG_RIP; word++)
        if (offset >= general_offsets[word] && offset < general_offsets[word] + 8)
            return word;
    return -1;
}

static ULong mix(ULong hash, ULong word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

ULong guest_hash(const GuestState *state)
{
    ULong hash = mix(1, state->guest_FS_CONST);
    for (UInt word = 0; word <= REG_RIP; word++)
        hash = mix(hash, guest_word(state, word));
    const ULong *vectors = (const ULong *)((const UChar *)state + plain_offset(REG_YMM));
    for (UInt i = 0; i < REG_X87_EXPONENTS - REG_YMM; i++)
        hash = mix(hash, vectors[i]);
    return hash;
}

Bool page_is_zero(const void *page)
{
    for (const ULong *word = page; word < (const ULong *)page + VKI_PAGE_SIZE / 8; word++)
        if (*word)
            return False;
    return True;
}

UInt segment_protection(const NSegment *segment)
{
    return (segment->hasR ? VKI_PROT_READ : 0) | (segment->hasW ? VKI_PROT_WRITE : 0) |
           (segment->hasX ? VKI_PROT_EXEC : 0);
}

enum { CLIENT_SEGMENTS = SkAnonC | SkFileC | SkShmC };

SizeT guest_accessible(Addr address, SizeT size, UInt protection)
{
    SizeT done = 0;
    while (done < size) {
        const NSegment *segment = VG_(am_find_nsegment)(address + done);
        if (!segment || !(segment->kind & CLIENT_SEGMENTS) ||
            (segment_protection(segment) & protection) != protection)
            return done;
        done = segment->end + 1 - address;
    }
    return size;
}

SizeT guest_known(Addr address, SizeT size)
{
    return unrecorded_within(address, guest_accessible(address, size, VKI_PROT_READ)).address - address;
}

Addr guest_handler_floor(Addr sp, Addr interrupted_sp)
{
    const struct vki_ucontext *context = (const void *)(sp + sizeof(Addr));
    if (sp <= interrupted_sp)
        return 0;
    if (guest_known((Addr)context, sizeof *context) < sizeof *context)
        return interrupted_sp;
    Addr stack = (Addr)context->uc_stack.ss_sp;
    return stack < sp ? max_of(stack, interrupted_sp) : interrupted_sp;
}

const Addr *guest_segments(Int *count)
{
    static Addr *starts;
    static Int capacity;
    for (;;) {
        *count = capacity ? VG_(am_get_segment_starts)(CLIENT_SEGMENTS, starts, capacity) : -64;
        if (*count >= 0)
            return starts;
        capacity = -2 * *count;
        starts = VG_(realloc)("segments", starts, capacity * sizeof *starts);
    }
}
