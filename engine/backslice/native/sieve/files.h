/* The files whose contents the sieve knows: those that a trial creates, and its other input. */
#ifndef BACKSLICE_SIEVE_FILES_H
#define BACKSLICE_SIEVE_FILES_H

#include "sieve/system.h"

void files_init(void);
void files_restart(const Trial *trial);
void files_create(ULong descriptor);

/* False if the call is not about one of them. */
bool files_answer(ULong number, const ULong *args, long *result);

#endif
