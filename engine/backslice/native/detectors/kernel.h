/* Applies to the shadows, and judges, what the kernel did: the events of the recording. */
#ifndef BACKSLICE_DETECTORS_KERNEL_H
#define BACKSLICE_DETECTORS_KERNEL_H

#include "detectors/judge.h"

void kernel_follow(const Event *event);

/* In the system call that the thread made last. */
Point point_in_syscall(UInt kind, const Track *thread);

/* The call that took away the memory at this address, or NULL. */
const Occasion *kernel_unmapping_of(Addr address);

#endif
