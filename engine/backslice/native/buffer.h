/* An array of bytes that grows at its end. One that is all zeros is empty. Growing may move it, so
   earlier pointers into it no longer hold. */
#ifndef BACKSLICE_BUFFER_H
#define BACKSLICE_BUFFER_H

#include "core.h"

typedef struct {
    UChar *data;
    SizeT size;
    SizeT capacity;
} Buffer;

/* These return the new bytes. The first appends zeros. */
void *buffer_grow(Buffer *buffer, SizeT size);
void *buffer_append(Buffer *buffer, const void *bytes, SizeT size);

/* An item of a table that is indexed by small numbers. It is all zeros at first. */
static inline void *buffer_item(Buffer *buffer, SizeT index, SizeT item_size)
{
    if (buffer->size <= index * item_size)
        buffer_grow(buffer, (index + 1) * item_size - buffer->size);
    return buffer->data + index * item_size;
}

#endif
