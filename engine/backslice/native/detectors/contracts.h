/* libc's string functions read whole vectors, past the end of their data. So their instructions
   are not judged: each call is, by what the C standard lets the function touch. */
#ifndef BACKSLICE_DETECTORS_CONTRACTS_H
#define BACKSLICE_DETECTORS_CONTRACTS_H

#include "detectors/frames.h"

void contracts_enter(Activation *call, const GuestState *state);
void contracts_leave(const Activation *call);

#endif
