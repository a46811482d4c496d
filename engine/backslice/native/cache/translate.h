/* Copies the program's blocks into the cache, with what counts and checks their instructions. */
#ifndef BACKSLICE_CACHE_TRANSLATE_H
#define BACKSLICE_CACHE_TRANSLATE_H

#include "cache/fragments.h"

void cache_open(void);

/* Call before translating. Returns whether it had to empty the cache, with all of its exits. */
Bool cache_make_room(void);

/* These return NULL if the address is not executable. The second also lets indirect jumps in. */
const Fragment *cache_fragment(Addr start, Int owed);
const Fragment *cache_indirect_target(Addr start);

void cache_discard(Addr start, SizeT size);

/* Whether code obeys the stack limit in `processor`. A change empties the cache. */
void cache_check_stack_limit(Bool wanted);

#endif
