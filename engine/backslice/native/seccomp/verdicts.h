/* Carries out what a program's seccomp filters decide, and takes the calls that install them. */
#ifndef BACKSLICE_SECCOMP_VERDICTS_H
#define BACKSLICE_SECCOMP_VERDICTS_H

#include "overrides/overrides.h"

/* Judges the call that the thread is making. Returns the number under which it is logged. */
UInt verdicts_decide(ThreadId tid, UInt number, const UWord *args);

/* Whether the thread's present call is not to be made. If so, `verdicts_refuse` finishes it. */
Bool verdicts_forbid(ThreadId tid);
void verdicts_refuse(Call *call);

/* For PR_SET_SECCOMP. */
void verdicts_set_mode(Call *call);

#endif
