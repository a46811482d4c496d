/* Code for a branch, which has never run before and may do anything.

   It comes back to the tool wherever the core would make a system call or raise a signal, and it
   cannot reach the memory of the tool or the core, which shares its address space. */
#ifndef BACKSLICE_BRANCH_CONFINE_H
#define BACKSLICE_BRANCH_CONFINE_H

#include "core.h"

/* In SLOT_IN_SYSCALL: this, or the number of the signal that the block's end stands for. */
enum { CONFINED_SYSCALL = 256 };

enum { CODE_FROM_KERNEL = 0x80 }; /* the si_code of a fault that has no address */

/* From now on, all code is translated so. */
void confine_begin(void);

/* The program has memory here. */
void confine_allow(Addr address, SizeT size);

/* Turns the host's account of a SIGSEGV into the one that the program would have had. */
void confine_correct_fault(vki_siginfo_t *info);

/* What to add to `out` in the statement's place. */
IRStmt *confine_statement(IRSB *out, IRStmt *statement);

/* `kind` is how VEX ended the block that begins at `start`. */
void confine_block_end(IRSB *out, Addr start, IRJumpKind kind);

/* Translates the blocks that begin at these addresses, unless that has been done. */
void confine_translate(const Addr *starts, SizeT count);

/* The blocks translated since the last call. Valid until the next translation. */
const Addr *confine_take_translated(SizeT *count);

#endif
