/* Answers a trial's system calls, roughly as they were recorded. None reaches the kernel. */
#ifndef BACKSLICE_SIEVE_CALLS_H
#define BACKSLICE_SIEVE_CALLS_H

#include "sieve/system.h"

/* What the trial has written to its standard output and its standard error. */
extern char *calls_output[2];

void calls_init(void);
void calls_restart(const Trial *trial);

/* Returns the call's result. If the trial is over, `trial` gets an ending. */
long calls_answer(ULong number, const ULong *args, Sieved *trial);

#endif
