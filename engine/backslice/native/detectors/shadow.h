/* The two shadows of the program's memory and registers. Each has a byte for every byte, at a
   fixed distance, so generated code reaches it with one addition and no call.

   In the first, a set bit is an undefined bit. In the second, each pointer has the tag of the
   block that it was derived from (heap.h). Zero means nothing to report, so memory that the
   program never touches costs nothing. */
#ifndef BACKSLICE_DETECTORS_SHADOW_H
#define BACKSLICE_DETECTORS_SHADOW_H

#include "detectors/wire.h"
#include "guest.h"

/* Far above anything that Valgrind maps. */
#define SHADOW_SPAN (1ULL << 44)
#define UNDEFINED_SHADOW (1 * SHADOW_SPAN)
#define TAG_SHADOW (2 * SHADOW_SPAN)
#define TABLE_SPACE (3 * SHADOW_SPAN)

enum {
    UNDEFINED_REGISTERS = sizeof(GuestState),
    TAG_REGISTERS = 2 * sizeof(GuestState),
    RED_ZONE = 128
};

extern DetectSetup detect_setup;
extern DetectStatus detect_status;

static inline Bool tracking(UInt trackers) { return (detect_setup.trackers & trackers) != 0; }
static inline Bool tags_in_memory(void) { return tracking(TRACK_PROVENANCE | TRACK_RETURN_SLOTS); }

static inline ULong *undefined_at(Addr address) { return (ULong *)(address + UNDEFINED_SHADOW); }
static inline ULong *tag_at(Addr address) { return (ULong *)(address + TAG_SHADOW); }

/* The running thread's, by RegisterWord. Not while generated code holds them in temporaries. */
ULong register_undefined(UInt word);
ULong register_tag(UInt word);
void register_define(UInt word, ULong tag);

/* The RegisterWord of a function's argument, from 0. */
UInt argument_register(UInt index);

/* Zeroed memory that costs nothing until it is used. */
Bool shadow_reserve(Addr start, SizeT size);
Bool shadow_init(void);

void shadow_set_undefined(Addr address, SizeT size);
void shadow_set_defined(Addr address, SizeT size);

/* The memory has new contents that the program did not compute. */
void shadow_reset(Addr address, SizeT size);
void shadow_copy(Addr target, Addr source, SizeT size);

/* How many bytes are wholly defined, from the first on. */
SizeT shadow_defined_prefix(Addr address, SizeT size);

#endif
