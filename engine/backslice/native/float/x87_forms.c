#include "float/x87_forms.h"

#define NONE {X87_INVALID, 0, 0, 0, 0}
#define COMPUTE(reads, writes, pops) {X87_COMPUTES, reads, writes, pops, 0}
#define CONTROL COMPUTE(0, 0, 0)

#define LOAD(size) {X87_COMPUTES, X87_MEMORY, X87_PUSHED, -1, size}
#define STORE(size, pops) {X87_COMPUTES, X87_TOP, X87_MEMORY, pops, size}
#define APPLY(size) {X87_COMPUTES, X87_TOP | X87_MEMORY, X87_TOP, 0, size}
#define TEST(size, pops) {X87_COMPUTES, X87_TOP | X87_MEMORY, X87_CONDITIONS, pops, size}
#define ARITHMETIC(n) \
    {APPLY(n), APPLY(n), TEST(n, 0), TEST(n, 1), APPLY(n), APPLY(n), APPLY(n), APPLY(n)}

/* By the opcode, from 0xd8, and then the middle bits of the next byte. */
static const X87Form on_memory[8][8] = {
    ARITHMETIC(4),
    {LOAD(4), NONE, STORE(4, 0), STORE(4, 1),
     {X87_COMPUTES, X87_MEMORY, X87_CONDITIONS, 0, 28}, /* fldenv */
     {X87_COMPUTES, X87_MEMORY, 0, 0, 2},               /* fldcw */
     {X87_SAVES, X87_CONDITIONS, X87_MEMORY, 0, 28},    /* fnstenv */
     {X87_REPORTS, 0, X87_MEMORY, 0, 2}},               /* fnstcw */
    ARITHMETIC(4),
    {LOAD(4), STORE(4, 1), STORE(4, 0), STORE(4, 1), NONE, LOAD(10), NONE, STORE(10, 1)},
    ARITHMETIC(8),
    {LOAD(8), STORE(8, 1), STORE(8, 0), STORE(8, 1),
     {X87_COMPUTES, X87_MEMORY, X87_ALL | X87_CONDITIONS, 0, 108}, /* frstor */
     NONE,
     {X87_SAVES, X87_ALL | X87_CONDITIONS, X87_MEMORY, 0, 108}, /* fnsave */
     {X87_REPORTS, X87_CONDITIONS, X87_MEMORY, 0, 2}},          /* fnstsw */
    ARITHMETIC(2),
    {LOAD(2), STORE(2, 1), STORE(2, 0), STORE(2, 1), LOAD(10), LOAD(8), STORE(10, 1), STORE(8, 1)},
};

#define PAIR(writes, pops) COMPUTE(X87_TOP | X87_NAMED, writes, pops)
#define INTO_TOP PAIR(X87_TOP, 0)
#define INTO_NAMED(pops) PAIR(X87_NAMED, pops)
#define COMPARE(pops) PAIR(X87_CONDITIONS, pops)
#define COPY_OUT(pops) {X87_COPIES, X87_TOP, X87_NAMED, pops, 0}
#define EXCHANGE {X87_EXCHANGES, 0, 0, 0, 0}
#define CHOOSE {X87_CHOOSES, 0, 0, 0, 0}

/* Likewise. Some are the processor's second encodings of fcom, fxch and fstp. */
static const X87Form on_register[8][8] = {
    {INTO_TOP, INTO_TOP, COMPARE(0), COMPARE(1), INTO_TOP, INTO_TOP, INTO_TOP, INTO_TOP},
    {{X87_COPIES, X87_NAMED, X87_PUSHED, -1, 0}, EXCHANGE, NONE, COPY_OUT(1)},
    {CHOOSE, CHOOSE, CHOOSE, CHOOSE},
    {CHOOSE, CHOOSE, CHOOSE, CHOOSE, NONE, PAIR(X87_FLAGS, 0), PAIR(X87_FLAGS, 0)},
    {INTO_NAMED(0), INTO_NAMED(0), COMPARE(0), COMPARE(1), INTO_NAMED(0), INTO_NAMED(0),
     INTO_NAMED(0), INTO_NAMED(0)},
    {CONTROL, EXCHANGE, COPY_OUT(0), COPY_OUT(1), COMPARE(0), COMPARE(1)},
    {INTO_NAMED(1), INTO_NAMED(1), COMPARE(1), NONE, INTO_NAMED(1), INTO_NAMED(1), INTO_NAMED(1),
     INTO_NAMED(1)},
    {COMPUTE(0, 0, 1), EXCHANGE, COPY_OUT(1), COPY_OUT(1), NONE, PAIR(X87_FLAGS, 1),
     PAIR(X87_FLAGS, 1)},
};

/* Those with no operand in their encoding. */
static X87Form implied(UInt bytes)
{
    const UShort both = X87_TOP | X87_SECOND;
    switch (bytes) {
    case 0xd9d0: /* fnop */
    case 0xdbe0: /* fneni, fndisi, fnclex and fnsetpm */
    case 0xdbe1:
    case 0xdbe2:
    case 0xdbe4:
        return (X87Form)CONTROL;
    case 0xdbe3: /* fninit */
        return (X87Form)COMPUTE(0, X87_CONDITIONS, 0);
    case 0xd9e0: /* fchs, fabs, f2xm1, fsqrt and frndint */
    case 0xd9e1:
    case 0xd9f0:
    case 0xd9fa:
    case 0xd9fc:
        return (X87Form)COMPUTE(X87_TOP, X87_TOP, 0);
    case 0xd9e4: /* ftst and fxam */
    case 0xd9e5:
        return (X87Form)COMPUTE(X87_TOP, X87_CONDITIONS, 0);
    case 0xd9e8 ... 0xd9ee: /* constants */
        return (X87Form)COMPUTE(0, X87_PUSHED, -1);
    case 0xd9f1: /* fyl2x, fpatan and fyl2xp1 */
    case 0xd9f3:
    case 0xd9f9:
        return (X87Form)COMPUTE(both, X87_SECOND, 1);
    case 0xd9f2: /* fptan and fsincos */
    case 0xd9fb:
        return (X87Form)COMPUTE(X87_TOP, X87_TOP | X87_PUSHED | X87_CONDITIONS, -1);
    case 0xd9f4: /* fxtract */
        return (X87Form)COMPUTE(X87_TOP, X87_TOP | X87_PUSHED, -1);
    case 0xd9f5: /* fprem1 and fprem */
    case 0xd9f8:
        return (X87Form)COMPUTE(both, X87_TOP | X87_CONDITIONS, 0);
    case 0xd9f6: /* fdecstp */
        return (X87Form)COMPUTE(0, 0, -1);
    case 0xd9f7: /* fincstp */
        return (X87Form)COMPUTE(0, 0, 1);
    case 0xd9fd: /* fscale */
        return (X87Form)COMPUTE(both, X87_TOP, 0);
    case 0xd9fe: /* fsin and fcos */
    case 0xd9ff:
        return (X87Form)COMPUTE(X87_TOP, X87_TOP | X87_CONDITIONS, 0);
    case 0xdae9: /* fucompp and fcompp */
    case 0xded9:
        return (X87Form)COMPUTE(both, X87_CONDITIONS, 2);
    case 0xdfe0: /* fnstsw */
        return (X87Form){X87_REPORTS, X87_CONDITIONS, X87_AX, 0, 0};
    default:
        return (X87Form)NONE;
    }
}

X87Form x87_form(UChar opcode, UChar modrm)
{
    X87Form form = (modrm < 0xc0 ? on_memory : on_register)[opcode & 7][modrm >> 3 & 7];
    return form.action == X87_INVALID ? implied(opcode << 8 | modrm) : form;
}
