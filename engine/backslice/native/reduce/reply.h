/* A reply that is put together piece by piece, mostly of events. */
#ifndef BACKSLICE_REDUCE_REPLY_H
#define BACKSLICE_REDUCE_REPLY_H

#include "core.h"
#include "format.h"

/* Returns where the bytes are, until the next piece. */
void *reply_add(const void *bytes, SizeT size);
SizeT reply_size(void);
void reply_send(const void *head, SizeT head_size);

void reply_add_event(ULong clock, enum EventKind kind, const void *payload, SizeT size);

/* Events that give this part of one segment its present contents, whatever its protection. With
   `writable`, the replay that applies them is known to have it so. */
void reply_add_contents(ULong clock, enum WriteCause cause, Addr address, SizeT size, Bool writable);

#endif
