/* The weights of a byte: how likely a wrong value there would be to cause the symptom, and how
   likely to have spoiled something that is known to be right. */
#ifndef BACKSLICE_BLAME_WEIGHTS_H
#define BACKSLICE_BLAME_WEIGHTS_H

#include <emmintrin.h>

#include "blame/protocol.h"
#include "slicing/program.h"

/* The lane ROUTE says which line wants the byte, and through which Link. Its top bits repeat
   those of the blame, so that merging two weights keeps the route of the greater. */
typedef __m128 Weight;
enum { BLAME, ECHO, TRUST, ROUTE };
enum { LINK_BITS = 4, ROUTE_BITS = 20, ROUTE_MASK = (1 << ROUTE_BITS) - 1, WEIGHT_PAGE = 4096 };

static inline Weight no_weight(void) { return _mm_setzero_ps(); }
static inline Weight merged(Weight a, Weight b) { return _mm_max_ps(a, b); }
static inline Bool has_weight(Weight weight)
{
    return (_mm_movemask_ps(_mm_cmpgt_ps(weight, no_weight())) & 7) != 0;
}

static inline UInt route_of(Weight weight) { return ((__v4su)weight)[ROUTE] & ROUTE_MASK; }

static inline Weight with_route(Weight weight, UInt route)
{
    __v4su bits = (__v4su)weight;
    bits[ROUTE] = bits[BLAME] ? (bits[BLAME] & ~ROUTE_MASK) | route : 0;
    return (Weight)bits;
}

/* A value that also led to something right is less likely to be the wrong one. */
static inline float net_blame(Weight weight) { return weight[BLAME] * (1 - weight[TRUST]); }

static inline float float_of(ULong bits)
{
    return _mm_cvtss_f32(_mm_castsi128_ps(_mm_cvtsi32_si128(bits)));
}

static inline ULong bits_of(float number)
{
    return (UInt)_mm_cvtsi128_si32(_mm_castps_si128(_mm_set_ss(number)));
}

/* Nobody writes the constant spans, so they get no weights. */
void weights_init(const Span *constants, UInt count);
Bool weights_is_constant(Addr address);

/* Those of the byte and the rest of its page. NULL if they are all 0, and not to be `made`. */
Weight *weights_at(Addr address, Bool made);

void weights_forget(Addr start, ULong size);

/* Of the byte that has the most net blame. */
Weight weights_worst(Addr start, UInt size);

#endif
