/* What we know of each translated block. A block is a straight run of instructions.

   A block checks the budget once, at its top. To stop inside one it is translated again as a
   careful block, which checks before every instruction. */
#ifndef BACKSLICE_BLOCKS_H
#define BACKSLICE_BLOCKS_H

#include "core.h"

enum { MOST_BLOCK_BYTES = 1600 };

typedef enum { ENDS_PLAIN, ENDS_IN_CALL, ENDS_IN_RETURN } BlockEnd;

typedef struct Block {
    struct Block *next; /* this and the key are the hash table's */
    Addr start;
    UInt count;
    BlockEnd end;
    Bool careful;
    Bool ends_undecodable;
    UShort offsets[]; /* of each instruction, and one more for the end */
} Block;

static inline Addr block_address(const Block *block, UInt index)
{
    return block->start + block->offsets[index];
}

/* Describes code that is being translated. The result lives as long as the translation. */
const Block *blocks_describe(const IRSB *code);

/* Of an address that VEX has a translation for. */
Bool blocks_starts_undecodable(Addr start);

/* Readies the translations for a run from `pc` to the deadline. Not from generated code. */
void blocks_prepare(Addr pc);

/* From both engines. */
void blocks_discard(Addr start, SizeT size);
void blocks_discard_all(void);

#endif
