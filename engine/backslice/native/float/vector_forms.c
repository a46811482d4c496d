#include "float/vector_forms.h"

static Bool shape(VectorForm *form, LaneSources sources, UInt source_size, UInt result_size,
                  Bool is_scalar)
{
    form->sources = sources;
    form->source_size = source_size;
    form->result_size = result_size;
    form->is_scalar = is_scalar;
    return True;
}

static void computed_by(VectorForm *form, Selector selector, UChar even_opcode, UChar odd_opcode)
{
    form->selector = selector;
    form->even_opcode = even_opcode;
    form->odd_opcode = odd_opcode;
}

/* Conversions between MMX and SSE registers have twins within SSE. */
static Bool with_mmx(const Encoding *e, VectorForm *form)
{
    Bool doubles = e->selector == SELECT_66, truncates = e->opcode == 0x2c;
    UChar twin = doubles ? 0xe6 : 0x5b;
    form->lanes = 2;
    if (e->opcode == 0x2a) {
        form->source_file = IN_MMX;
        computed_by(form, doubles ? SELECT_F3 : SELECT_NONE, twin, twin);
        return !e->is_avx && shape(form, FROM_ONE, 4, doubles ? 8 : 4, False);
    }
    form->result_file = IN_MMX;
    computed_by(form, doubles == truncates ? SELECT_66 : doubles ? SELECT_F2 : SELECT_F3, twin, twin);
    return !e->is_avx && shape(form, FROM_ONE, doubles ? 8 : 4, 4, False);
}

static Bool in_first_map(const Encoding *e, VectorForm *form)
{
    Bool is_scalar = e->selector >= SELECT_F3, is_66 = e->selector == SELECT_66;
    UInt size = is_66 || e->selector == SELECT_F2 ? 8 : 4, integer_size = e->is_wide ? 8 : 4;
    switch (e->opcode) {
    case 0x2a: /* cvtsi2sd and its kin */
        form->source_file = is_scalar ? IN_GENERAL : IN_VECTOR;
        return is_scalar ? shape(form, FROM_ONE, integer_size, size, True) : with_mmx(e, form);
    case 0x2c: /* cvttsd2si, cvtsd2si and theirs */
    case 0x2d:
        form->result_file = IN_GENERAL;
        return is_scalar ? shape(form, FROM_ONE, size, integer_size, True) : with_mmx(e, form);
    case 0x2e: /* ucomisd and comisd */
    case 0x2f:
        form->result_file = IN_FLAGS;
        return !is_scalar && shape(form, FROM_TWO, size, 8, True);
    case 0x5a: /* between floats and doubles */
        return shape(form, FROM_ONE, size, size == 8 ? 4 : 8, is_scalar);
    case 0x5b: /* between floats and integers */
        return e->selector != SELECT_F2 && shape(form, FROM_ONE, 4, 4, False);
    case 0xe6: /* between doubles and integers */
        return e->selector && shape(form, FROM_ONE, size, size == 8 ? 4 : 8, False);
    case 0x7c:
    case 0x7d:
        return size == 8 && shape(form, FROM_NEIGHBOURS, is_66 ? 8 : 4, is_66 ? 8 : 4, False);
    case 0xd0: /* addsub */
        computed_by(form, is_66 ? SELECT_66 : SELECT_NONE, 0x5c, 0x58);
        return size == 8 && shape(form, FROM_TWO, is_66 ? 8 : 4, is_66 ? 8 : 4, False);
    case 0xc2: /* comparisons */
        return shape(form, FROM_TWO, size, size, is_scalar);
    default:
        return False;
    }
}

static Bool in_second_map(const Encoding *e, VectorForm *form)
{
    enum { ADD_SUBTRACT = 6, SUBTRACT_ADD = 7, ADD = 8, SUBTRACT = 10 };
    if (e->opcode == 0x13) /* vcvtph2ps */
        return !e->is_wide && shape(form, FROM_ONE, 2, 4, False);
    UInt order = e->opcode & 0xf0, kind = e->opcode & 0xf, size = e->is_wide ? 8 : 4;
    if (order < 0x90 || order > 0xb0 || kind < ADD_SUBTRACT)
        return False;
    /* Fused multiply-add. */
    if (kind == ADD_SUBTRACT)
        computed_by(form, SELECT_66, order | SUBTRACT, order | ADD);
    if (kind == SUBTRACT_ADD)
        computed_by(form, SELECT_66, order | ADD, order | SUBTRACT);
    return shape(form, FROM_THREE, size, size, kind > ADD && kind % 2);
}

static Bool in_third_map(const Encoding *e, VectorForm *form)
{
    UInt size = e->opcode & 1 ? 8 : 4;
    switch (e->opcode) {
    case 0x08 ... 0x0b: /* rounding */
        return shape(form, FROM_ONE, size, size, e->opcode >= 0x0a);
    case 0x1d: /* vcvtps2ph */
        form->is_store = True;
        return e->is_avx && !e->is_wide && shape(form, FROM_ONE, 4, 2, False);
    case 0x40:
    case 0x41:
        return !(e->is_256 && size == 8) && shape(form, FROM_DOT_PRODUCT, size, size, False);
    default:
        return False;
    }
}

/* VEX has these as one of SSE's first four, negated or with the operands exchanged. It makes the
   others in the same way, but they differ in which NaNs raise a flag. */
static Bool is_plain_comparison(const Encoding *e)
{
    enum { PLAIN_PREDICATES = 0x00ff, EXCHANGED_PREDICATES = 0x6600 };
    UInt plain = PLAIN_PREDICATES | (e->is_avx ? EXCHANGED_PREDICATES : 0);
    return e->map == MAP_0F && e->opcode == 0xc2 && e->immediate < 16 && plain >> e->immediate & 1;
}

Bool vector_form(const Encoding *e, VectorForm *form)
{
    *form = (VectorForm){.selector = e->selector, .even_opcode = e->opcode, .odd_opcode = e->opcode};
    Bool found = e->map == MAP_0F         ? in_first_map(e, form)
                 : e->selector != SELECT_66 ? False
                 : e->map == MAP_0F38     ? e->is_avx && in_second_map(e, form)
                                          : e->map == MAP_0F3A && in_third_map(e, form);
    Bool has_second_source =
        form->result_file == IN_VECTOR && (form->sources != FROM_ONE || form->is_scalar);
    if (!found || (e->second_source && !has_second_source))
        return False;
    if (!form->lanes)
        form->lanes = form->is_scalar ? 1 : (16 << e->is_256) / max_of(form->source_size, form->result_size);
    return !is_plain_comparison(e);
}
