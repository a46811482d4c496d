/* Runs an SSE or AVX instruction one lane at a time, each by a call with just that lane's operands.
   Slices and detectors then see what depends on what. The thunk's other lanes hold zeros, which
   raise no flags. */
#include "mends/thunks.h"
#include "float/instructions.h"
#include "float/vector_forms.h"
#include "guest.h"
#include "ir.h"

enum { MOST_LANES = 8 };

/* The thunk's registers. Its result may also be in rcx, and its last operand in rdx. */
enum { SECOND_SOURCE = 0, DESTINATION = 1, LAST_SOURCE = 2 };

static void add_instruction(Thunk *thunk, const Encoding *e, const VectorForm *form, UInt lane)
{
    static const UChar prefixes[] = {0, 0x66, 0xf3, 0xf2};
    if (e->is_avx) {
        THUNK_ADD(thunk, 0xc4, 0xe0 | e->map, e->is_wide << 7 | (~SECOND_SOURCE & 0xf) << 3 | form->selector);
    } else {
        thunk_add(thunk, &prefixes[form->selector], form->selector != SELECT_NONE);
        THUNK_ADD(thunk, e->is_wide ? 0x48 : 0x40, 0x0f);
        thunk_add(thunk, "\x3a", e->map == MAP_0F3A);
    }
    THUNK_ADD(thunk, lane % 2 ? form->odd_opcode : form->even_opcode,
              0xc0 | (form->is_store ? LAST_SOURCE << 3 | DESTINATION : DESTINATION << 3 | LAST_SOURCE));
    thunk_add(thunk, &e->immediate, e->raw.length - e->raw.immediate_at);
}

static Bool takes_whole_vectors(const VectorForm *form) { return form->sources >= FROM_NEIGHBOURS; }

/* Its arguments are a lane for each of its registers, or else the halves of two vectors. */
static void *thunk_for(const Encoding *e, const VectorForm *form, UInt lane)
{
    Thunk thunk = {0};
    THUNK_ADD(&thunk, 0x66, 0x48, 0x0f, 0x6e, 0xc7); /* movq %rdi,%xmm0 */
    THUNK_ADD(&thunk, 0x66, 0x48, 0x0f, 0x6e, 0xce); /* movq %rsi,%xmm1 */
    THUNK_ADD(&thunk, 0x66, 0x48, 0x0f, 0x6e, 0xd2); /* movq %rdx,%xmm2 */
    if (takes_whole_vectors(form)) {
        THUNK_ADD(&thunk, 0x0f, 0x16, 0xc1);             /* movlhps %xmm1,%xmm0 */
        THUNK_ADD(&thunk, 0x66, 0x48, 0x0f, 0x6e, 0xc9); /* movq %rcx,%xmm1 */
        THUNK_ADD(&thunk, 0x0f, 0x16, 0xd1);             /* movlhps %xmm1,%xmm2 */
        THUNK_ADD(&thunk, 0x0f, 0x28, 0xc8);             /* movaps %xmm0,%xmm1 */
    }
    add_instruction(&thunk, e, form, lane);
    if (form->sources == FROM_DOT_PRODUCT)
        THUNK_ADD(&thunk, 0x66, 0x0f, 0x73, 0xd9, lane * form->result_size % 16); /* psrldq $N,%xmm1 */
    if (form->result_file == IN_FLAGS)
        THUNK_ADD(&thunk, 0x9f); /* lahf */
    else if (form->result_file == IN_GENERAL)
        THUNK_ADD(&thunk, 0x48, 0x89, 0xc8); /* mov %rcx,%rax */
    else
        THUNK_ADD(&thunk, 0x66, 0x48, 0x0f, 0x7e, 0xc8); /* movq %xmm1,%rax */
    return thunk_finish(&thunk);
}

typedef struct {
    Int offset;     /* in GuestState */
    IRExpr *loaded; /* or this, from memory */
} Operand;

static Operand in_vector(UInt number) { return (Operand){vector_offset(number), NULL}; }

static IRType type_of_size(UInt size)
{
    return size == 32 ? Ity_V256 : size == 16 ? Ity_V128 : integerIRTypeOfSize(size);
}

/* As a word, with zeros above it. */
static IRExpr *lane_of(const IRSB *code, Operand operand, UInt lane, UInt size)
{
    static const IROp quarters[] = {Iop_V256to64_0, Iop_V256to64_1, Iop_V256to64_2, Iop_V256to64_3};
    UInt at = lane * size;
    if (!operand.loaded)
        return word_from(IRExpr_Get(operand.offset + at, type_of_size(size)), size);
    IRExpr *part = operand.loaded;
    IRType type = typeOfIRExpr(code->tyenv, part);
    if (type == Ity_V256)
        part = IRExpr_Unop(quarters[at / 8], part);
    if (type == Ity_V128)
        part = IRExpr_Unop(at & 8 ? Iop_V128HIto64 : Iop_V128to64, part);
    if (size <= 4 && type != Ity_I32)
        part = IRExpr_Unop(at & 4 ? Iop_64HIto32 : Iop_64to32, part);
    if (size == 2)
        part = IRExpr_Unop(at & 2 ? Iop_32HIto16 : Iop_32to16, part);
    return word_from(part, size);
}

static Operand last_source(IRSB *out, const Encoding *e, const VectorForm *form)
{
    if (form->is_store)
        return in_vector(e->reg);
    if (!e->in_memory)
        return form->source_file == IN_GENERAL ? (Operand){general_offset(e->rm), NULL}
               : form->source_file == IN_MMX   ? (Operand){GUEST_OFFSET(guest_FPREG) + e->rm % 8 * 8, NULL}
                                               : in_vector(e->rm);
    UInt size = form->lanes * form->source_size;
    IRExpr *address = encoding_address(out, e);
    return (Operand){0, ir_load(out, type_of_size(size), address)};
}

static Operand first_source(const Encoding *e) { return in_vector(e->is_avx ? e->second_source : e->reg); }

static IRExpr **neighbours(const IRSB *code, const Encoding *e, UInt size, Operand last, UInt lane)
{
    UInt at = lane * size, first_word = at / 16 * 2;
    Operand source = at & 8 ? last : first_source(e);
    IRExpr *zero = ir_constant(0);
    if (size == 4)
        return mkIRExprVec_4(lane_of(code, source, first_word + lane % 2, 8), zero, zero, zero);
    return mkIRExprVec_4(lane_of(code, source, first_word, 8), lane_of(code, source, first_word + 1, 8),
                         zero, zero);
}

/* A word of an operand of a dot product, without the lanes that the instruction leaves out. */
static IRExpr *factors(const IRSB *code, const Encoding *e, UInt size, Operand source, UInt word)
{
    UInt chosen = e->immediate >> 4 >> word % 2 * 8 / size;
    ULong mask = size == 8 ? -(ULong)(chosen & 1) : (chosen & 1 ? 0xffffffffULL : 0) | (chosen & 2 ? ~0ULL << 32 : 0);
    return IRExpr_Binop(Iop_And64, lane_of(code, source, word, 8), ir_constant(mask));
}

static IRExpr **arguments(const IRSB *code, const Encoding *e, const VectorForm *form, Operand last,
                          UInt lane)
{
    UInt size = form->source_size, word = lane * size / 16 * 2;
    if (form->sources == FROM_NEIGHBOURS)
        return neighbours(code, e, size, last, lane);
    if (form->sources == FROM_DOT_PRODUCT)
        return mkIRExprVec_4(factors(code, e, size, first_source(e), word),
                             factors(code, e, size, first_source(e), word + 1),
                             factors(code, e, size, last, word), factors(code, e, size, last, word + 1));
    Bool reads_second = form->sources != FROM_ONE && e->is_avx && form->result_file != IN_FLAGS;
    Bool reads_destination = form->sources == FROM_THREE || (form->sources == FROM_TWO && !reads_second);
    return mkIRExprVec_3(reads_second ? lane_of(code, first_source(e), lane, size) : ir_constant(0),
                         reads_destination ? lane_of(code, in_vector(e->reg), lane, size) : ir_constant(0),
                         lane_of(code, last, lane, size));
}

/* A dot product that keeps no lane still raises flags, so its first in each half is computed. */
static Bool is_left_zero(const Encoding *e, const VectorForm *form, UInt lane)
{
    UInt count = 16 / form->result_size, kept = e->immediate & ((1 << count) - 1);
    return form->sources == FROM_DOT_PRODUCT && !((kept ? kept : 1) >> lane % count & 1);
}

/* One value, so that a lane that traps leaves the destination as it was. */
static IRExpr *joined(IRExpr **lanes, UInt count, UInt size)
{
    for (; count > 1; count /= 2, size *= 2)
        for (UInt i = 0; i < count / 2; i++)
            lanes[i] = IRExpr_Binop(size == 2   ? Iop_16HLto32
                                    : size == 4 ? Iop_32HLto64
                                    : size == 8 ? Iop_64HLtoV128
                                                : Iop_V128HLtoV256,
                                    lanes[2 * i + 1], lanes[2 * i]);
    return lanes[0];
}

static void put_vector(IRSB *out, const Encoding *e, const VectorForm *form, IRExpr *value)
{
    UInt size = form->lanes * form->result_size;
    Int offset = vector_offset(form->is_store ? e->rm : e->reg);
    if (form->is_scalar && e->is_avx) {
        Int rest = form->sources == FROM_THREE ? offset : first_source(e).offset;
        value = IRExpr_Binop(size == 8 ? Iop_SetV128lo64 : Iop_SetV128lo32, IRExpr_Get(rest, Ity_V128), value);
    } else if (!form->is_scalar && size == 8 && form->source_file != IN_MMX) {
        value = IRExpr_Unop(Iop_64UtoV128, value);
    }
    ir_put(out, offset, value);
    if (e->is_avx && size < 32)
        ir_put(out, offset + 16, IRExpr_Const(IRConst_V128(0)));
}

Bool vector_translate(IRSB *out, const Encoding *e)
{
    VectorForm form;
    if (!vector_form(e, &form))
        return False;
    Operand last = last_source(out, e, &form);
    if (form.result_file == IN_MMX || (form.source_file == IN_MMX && !e->in_memory))
        mmx_begin(out);

    IRExpr *lanes[MOST_LANES];
    for (UInt lane = 0; lane < form.lanes; lane++) {
        IRExpr *word = is_left_zero(e, &form, lane)
                           ? ir_constant(0)
                           : mkIRExprCCall(Ity_I64, 0, "float_lane", thunk_for(e, &form, lane),
                                           arguments(out, e, &form, last, lane));
        lanes[lane] = word_cut_to(ir_bind(out, word), form.result_size);
    }
    IRExpr *value = joined(lanes, form.lanes, form.result_size);

    if (form.result_file == IN_FLAGS)
        float_put_comparison(out, value);
    else if (form.result_file == IN_GENERAL)
        ir_put(out, general_offset(e->reg), word_from(value, form.result_size));
    else if (form.result_file == IN_MMX)
        mmx_put(out, e->reg % 8, value);
    else if (form.is_store && e->in_memory)
        addStmtToIRSB(out, IRStmt_Store(Iend_LE, encoding_address(out, e), value));
    else
        put_vector(out, e, &form, value);
    return True;
}
