/* Tiny functions, made at run time, that each run one real instruction for VEX's code. */
#ifndef BACKSLICE_MENDS_THUNKS_H
#define BACKSLICE_MENDS_THUNKS_H

#include "core.h"

typedef struct {
    UChar size;
    UChar code[63];
} Thunk;

void thunk_add(Thunk *thunk, const void *bytes, UInt size);

#define THUNK_ADD(thunk, ...) \
    thunk_add(thunk, (const UChar[]){__VA_ARGS__}, sizeof((const UChar[]){__VA_ARGS__}))

/* Adds the return, and gives the function. Equal thunks share one. */
void *thunk_finish(Thunk *thunk);

#endif
