#include "buffer.h"

static void *extend(Buffer *buffer, SizeT size)
{
    if (buffer->size + size > buffer->capacity) {
        buffer->capacity = 2 * buffer->size + size;
        buffer->data = VG_(realloc)("buffer", buffer->data, buffer->capacity);
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

void *buffer_grow(Buffer *buffer, SizeT size) { return VG_(memset)(extend(buffer, size), 0, size); }

void *buffer_append(Buffer *buffer, const void *bytes, SizeT size)
{
    void *added = extend(buffer, size);
    copy_bytes(added, bytes, size);
    return added;
}
