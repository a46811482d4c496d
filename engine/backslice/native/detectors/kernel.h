/* Applies to the shadows, and judges, what the kernel did: the events of the recording. */
#ifndef BACKSLICE_DETECTORS_KERNEL_H
#define BACKSLICE_DETECTORS_KERNEL_H

#include "core.h"
#include "format.h"

void kernel_follow(const Event *event);

#endif
