/* Makes VEX's code do what the processor does, since a run in the code cache must replay on VEX.
   translate.c stands in front of VEX's translator, for format 2 on. Floating point is in float/. */
#ifndef BACKSLICE_MENDS_MENDS_H
#define BACKSLICE_MENDS_MENDS_H

#include "mends/encoding.h"

/* These translate in VEX's place, and return whether the instruction is one of theirs. */
Bool integer_translate(IRSB *out, const Encoding *encoding);
Bool string_comparison_translate(IRSB *out, const Encoding *encoding);
Bool privileged_translate(IRSB *out, const Encoding *encoding);

/* Likewise. With a repeat prefix it leaves the block when it is done, and else must run again. */
Bool string_translate(IRSB *out, const Encoding *encoding);

/* Another instruction with the same effect, where VEX lacks this one or gets it wrong. Returns its
   length, or 0. */
UInt alias_of(const Encoding *encoding, UChar alias[2 * LONGEST_INSTRUCTION]);

/* These mend what VEX has made of the instruction, from statement `first` on. */
void upper_halves_mend(IRSB *code, Int first, const Encoding *encoding);
void kept_flags_mend(IRSB *code, Int first);
void pushed_flags_mend(IRSB *code, Int first, const Encoding *encoding);
void faults_mend(IRSB *code, Int first, const Encoding *encoding);

/* Whether only the kernel may run it. VEX lacks these, and would raise SIGILL in place of SIGSEGV. */
Bool is_privileged(const Encoding *encoding);

/* Adds the statement, and moves it to this place. */
void insert_statement(IRSB *code, Int index, IRStmt *statement);

#endif
