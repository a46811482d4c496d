/* What each x87 instruction reads and writes. */
#ifndef BACKSLICE_FLOAT_X87_FORMS_H
#define BACKSLICE_FLOAT_X87_FORMS_H

#include "core.h"

/* Registers count from the top as the instruction begins. */
enum X87Place {
    X87_TOP = 1,
    X87_SECOND = 2,
    X87_NAMED = 4,  /* the register that the instruction names */
    X87_PUSHED = 8, /* the one that becomes the top */
    X87_ALL = 16,
    X87_MEMORY = 32,
    X87_CONDITIONS = 64, /* in the status word */
    X87_FLAGS = 128,
    X87_AX = 256,
};

typedef enum {
    X87_INVALID,
    X87_COMPUTES,
    X87_COPIES,
    X87_EXCHANGES,
    X87_CHOOSES,
    X87_SAVES,  /* it stores the environment, with its pointers */
    X87_REPORTS /* it stores the control or status word */
} X87Action;

typedef struct {
    X87Action action;
    UShort reads, writes; /* X87Places */
    Char pops;            /* -1 for a push */
    UChar size;           /* in memory */
} X87Form;

X87Form x87_form(UChar opcode, UChar modrm);

#endif
