/* Gives a recorded program a vDSO of ours, at VDSO_START. To a replay it is one more library. */
#ifndef BACKSLICE_VDSO_VDSO_H
#define BACKSLICE_VDSO_VDSO_H

#include "core.h"

/* Call before the initial memory and the auxiliary vector are logged. */
void vdso_map(void);

/* The number of its file in the recording. */
ULong vdso_store(void);

/* Whether the kernel's vDSO would have answered this call, made at `pc`, by itself. */
Bool vdso_answers(Addr pc, UInt number, const UWord *args);

#endif
