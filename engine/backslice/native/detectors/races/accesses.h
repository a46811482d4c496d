/* Takes each access to the history, and judges those that race. */
#ifndef BACKSLICE_DETECTORS_RACES_ACCESSES_H
#define BACKSLICE_DETECTORS_RACES_ACCESSES_H

#include "detectors/judge.h"
#include "detectors/races/history.h"
#include "instrument.h"
#include "ir.h"

/* Until there is a second thread, all is ordered and nothing is noted. */
extern Bool accesses_are_followed;

void accesses_instrument(Builder *builder, const MemoryAccess *access);

/* By a library function or a system call. It counts only if followed code made the call. */
void accesses_by_callee(const Point *point, VisitKind kind);

#endif
