/* The seccomp filters of a recorded program's threads. The tool runs them on the program's system
   calls. The kernel has copies that let the tool's own calls pass, so it still checks each filter and
   the right to install it, and confines any program that runs unrecorded. */
#ifndef BACKSLICE_SECCOMP_FILTERS_H
#define BACKSLICE_SECCOMP_FILTERS_H

#include "overrides/overrides.h"

/* A thread's newest filter, which leads to the earlier ones. */
typedef struct Filter Filter;

/* For `seccomp`, or the `prctl` that does the same. `program` is a struct sock_fprog. */
Long filters_add(ThreadId tid, UInt flags, Addr program);
Long filters_make_strict(ThreadId tid);

Bool filters_are_strict(ThreadId tid);

/* What the thread's filters return for the call that it is making: a FilterAction, and its data. */
UInt filters_judge(ThreadId tid, UInt number, const UWord *args);

/* They pass through an exec as options of the next tool, which logs them when it starts. */
void filters_add_options(ThreadId tid, XArray *words);
void filters_take_option(const HChar *value);
void filters_log_inherited(ThreadId tid);

#endif
