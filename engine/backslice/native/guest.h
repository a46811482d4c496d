/* The program's registers and memory, as the tool sees them. */
#ifndef BACKSLICE_GUEST_H
#define BACKSLICE_GUEST_H

#include "core.h"
#include "format.h"

#define GUEST_OFFSET(field) ((Int)offsetof(GuestState, field))

/* Our number for the thread that runs, which Valgrind's ThreadId is not: that one is reused. */
extern UInt guest_thread;

enum { EFLAGS_ALWAYS_SET = 0x202, EFLAGS_TRAP = 0x100 };

void guest_load(ThreadId tid, GuestState *state);
void guest_store(ThreadId tid, const GuestState *state);

ULong guest_word(const GuestState *state, UInt word);
void guest_set_word(GuestState *state, UInt word, ULong value);

/* Returns how many bytes of them the recording's format has. The rest are zero. */
SizeT guest_registers(const GuestState *state, Registers *registers);

/* The word of Registers that holds the general register at this offset of GuestState, or -1. */
Int guest_word_at(Int offset);

/* Part of the stored format. Leaves out the flags, whose undefined bits VEX may change. */
ULong guest_hash(const GuestState *state);

/* How many bytes from `address` on, up to `size`, can be accessed with this protection. */
SizeT guest_accessible(Addr address, SizeT size, UInt protection);

/* Likewise for reading, up to the first byte that the recording lacks. */
SizeT guest_known(Addr address, SizeT size);

Bool page_is_zero(const void *page);

UInt segment_protection(const NSegment *segment);

/* Where each of the program's segments starts. Valid until the next call. */
const Addr *guest_segments(Int *count);

/* For a signal handler that starts at `sp`: it has been left once the stack pointer is at or below
   this. Its own stack may lie above the one that it interrupted, or even within an outer frame. */
Addr guest_handler_floor(Addr sp, Addr interrupted_sp);

#endif
