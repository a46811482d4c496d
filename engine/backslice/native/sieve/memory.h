/* The program's memory. A page is read-only until a trial writes it, and from then on is restored
   after each trial. */
#ifndef BACKSLICE_SIEVE_MEMORY_H
#define BACKSLICE_SIEVE_MEMORY_H

#include "sieve/system.h"

/* How many pages the present trial was the first to write, and how many it may be. */
extern ULong memory_new_pages, memory_most_new_pages;

void memory_map(int image);
void memory_restore(void);

bool memory_can_read(ULong address, ULong size);

/* False if the program could not write there, or the trial has used up its pages. */
bool memory_open(ULong address, ULong size);

/* Makes patches quick, at the price that a wild write can spoil the code for good. */
void memory_unlock_code(void);

/* For code, which a restore leaves alone. Without `bytes`, it puts back the image's. */
void memory_patch(ULong address, const void *bytes, ULong size);

#endif
