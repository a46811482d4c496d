/* What a signal does by default, where the core does otherwise than Linux: it never stops a process,
   and it does not know that the first process of a namespace is spared. */
#ifndef BACKSLICE_OVERRIDES_DEFAULTS_H
#define BACKSLICE_OVERRIDES_DEFAULTS_H

#include "core.h"

/* Until this is called, as in a replay, nothing here has any effect. */
void defaults_init(void);

/* Before and after the core changes a signal's action. */
void defaults_take_from_kernel(Int number);
void defaults_leave_to_kernel(Int number);

/* Returns whether the signal has had its effect, so that the core must not deliver it. */
Bool defaults_apply(const vki_siginfo_t *info);

/* Whether the signal's frame would not fit below `top`, and so a SIGSEGV has been delivered instead. */
Bool defaults_fault_instead(ThreadId tid, Addr top, const vki_siginfo_t *info);

#endif
