/* Reads the event stream. It reads by offset, so forked copies do not disturb each other. */
#ifndef BACKSLICE_READER_H
#define BACKSLICE_READER_H

#include "core.h"
#include "format.h"

void reader_open(Int fd);

/* The next event, followed in memory by its payload, or NULL at the end of what Python has
   provided. A damaged one also asks for a stop. Valid until the reader advances. */
const Event *reader_peek(void);

void reader_advance(ULong bytes);
void reader_seek(ULong offset);
ULong reader_position(void);

static inline const void *event_payload(const Event *event) { return event + 1; }

#endif
