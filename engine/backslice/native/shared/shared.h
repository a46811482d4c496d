/* Records the memory that the log cannot take once and for all: what others can write, and large
   files, of which only the touched pages are worth storing. These are the recorder's hooks. */
#ifndef BACKSLICE_SHARED_H
#define BACKSLICE_SHARED_H

#include "core.h"
#include "format.h"

/* A mapping has been made by this call. Returns whether it has been logged, as one whose pages are
   not recorded yet. Otherwise the caller must log all of it. */
Bool shared_mapped(const Syscall *call, const Mapping *mapping);

void shared_unmapped(Addr address, SizeT size);
void shared_moved(const Move *move);
void shared_reprotected(const Protection *change);

/* A mapping has lost its contents. Shrinks `size` to a part that is all of one kind, and returns
   whether that part has been dealt with. `for_all` says that the file or memory itself lost them. */
Bool shared_discarded(Addr address, SizeT *size, UInt protection, Bool for_all);

/* Whether the page will be logged when it is touched, and need not be before. */
Bool shared_is_untouched(Addr page);

/* The kernel is about to use the range. Logs what is new in it, and returns its bytes as a replay
   will have them, until the next call. `size` shrinks to what exists. */
const void *shared_view(Addr address, SizeT *size);

/* A write is about to be logged. Returns the bytes to log, which cannot change any more. */
const void *shared_written(Addr address, const void *bytes, SizeT size);

#endif
