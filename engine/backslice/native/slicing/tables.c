#include "slicing/tables.h"

Buffer tables[TABLE_COUNT];

void *buffer_grow(Buffer *buffer, SizeT size)
{
    if (buffer->size + size > buffer->capacity) {
        buffer->capacity = 2 * buffer->size + size;
        buffer->data = VG_(realloc)("buffer", buffer->data, buffer->capacity);
    }
    buffer->size += size;
    return VG_(memset)(buffer->data + buffer->size - size, 0, size);
}
