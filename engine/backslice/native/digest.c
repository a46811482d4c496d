#include "digest.h"

enum { LANES = 4 }; /* independent chains, so that the multiplications overlap */

static inline ULong mix(ULong hash, ULong word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

static inline ULong word_at(const UChar *bytes)
{
    ULong word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

ULong digest_of(const void *bytes, SizeT size)
{
    const UChar *next = bytes, *end = next + size;
    ULong a = 1, b = 2, c = 3, d = 4;
    for (; end - next >= 8 * LANES; next += 8 * LANES) {
        a = mix(a, word_at(next));
        b = mix(b, word_at(next + 8));
        c = mix(c, word_at(next + 16));
        d = mix(d, word_at(next + 24));
    }
    ULong hash = mix(mix(mix(mix(size, a), b), c), d);
    for (; next < end; next++)
        hash = mix(hash, *next);
    return hash;
}
