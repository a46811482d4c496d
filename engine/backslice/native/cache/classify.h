/* What the code cache must know of an instruction, beyond its length. */
#ifndef BACKSLICE_CACHE_CLASSIFY_H
#define BACKSLICE_CACHE_CLASSIFY_H

#include "blocks.h"
#include "cache/decode.h"

typedef enum {
    KIND_PLAIN,   /* it is copied, and the next one follows */
    KIND_ON_VEX,  /* its result depends on the machine or the moment, or it is very rare */
    KIND_REPEAT,  /* a string instruction with `rep` */
    KIND_SYSCALL,
    KIND_PAUSE,
    KIND_BRANCH,       /* on the flags */
    KIND_COUNT_BRANCH, /* on rcx: `loop` and `jrcxz` */
    KIND_JUMP,
    KIND_CALL,
    KIND_INDIRECT_JUMP,
    KIND_INDIRECT_CALL,
    KIND_RETURN,
} Kind;

Kind classify(const Instruction *instruction);

static inline BlockEnd block_end_of(Kind last)
{
    return last == KIND_CALL || last == KIND_INDIRECT_CALL ? ENDS_IN_CALL
           : last == KIND_RETURN                           ? ENDS_IN_RETURN
                                                           : ENDS_PLAIN;
}

static inline Bool is_gather(const Instruction *i) { return i->map == MAP_0F38 && (i->opcode & 0xfc) == 0x90; }

/* ud0, ud1 and ud2, which compilers use as traps. */
static inline Bool is_always_illegal(const Instruction *i)
{
    return i->map == MAP_0F && (i->opcode == 0x0b || i->opcode == 0xb9 || i->opcode == 0xff);
}

/* How many bytes a return takes from the stack. */
static inline UInt popped_by_return(const Instruction *i)
{
    return 8 + (i->length > i->immediate_at ? *(const UShort *)(i->bytes + i->immediate_at) : 0);
}

/* Whether the flags may be destroyed just before an instruction. */
typedef enum {
    FLAGS_NEEDED,
    FLAGS_REPLACED,    /* it sets them all, reads none, and cannot fault */
    FLAGS_ONLY_RESULT, /* it may fault, but the flags are all that it changes, so it can run twice */
} FlagUse;

FlagUse flag_use(const Instruction *instruction);

/* The most that an instruction may do to memory. */
typedef struct {
    UChar operand;      /* AccessBits, for its ModRM operand */
    UChar operand_size;
    UChar stack;        /* AccessBits: it reads the top of the stack, or writes below it */
    Bool elsewhere;     /* it has an address of another kind */
} MemoryUse;

MemoryUse memory_use(const Instruction *instruction);

/* The same for all instructions that differ only in their registers and constants. Never 0. */
ULong instruction_form(const Instruction *instruction);

#endif
