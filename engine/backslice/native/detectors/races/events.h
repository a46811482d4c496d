/* What the kernel does to the order of threads, and to the memory that they share. */
#ifndef BACKSLICE_DETECTORS_RACES_EVENTS_H
#define BACKSLICE_DETECTORS_RACES_EVENTS_H

#include "guest.h"

Bool races_init(void);

/* Before the rest of the pass has seen the event. */
void races_follow(const Event *event);

#endif
