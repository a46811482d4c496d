/* What the walk has found, as Python reads it (enum Table in protocol.h). */
#ifndef BACKSLICE_SLICING_TABLES_H
#define BACKSLICE_SLICING_TABLES_H

#include "core.h"
#include "slicing/protocol.h"

typedef struct {
    UChar *data;
    SizeT size;
    SizeT capacity;
} Buffer;

extern Buffer tables[TABLE_COUNT];

/* Appends zeros, and returns them. Earlier pointers into the buffer may no longer hold. */
void *buffer_grow(Buffer *buffer, SizeT size);

static inline LineRecord *line_record(UInt line)
{
    return (LineRecord *)tables[TABLE_LINES].data + line;
}

static inline InstanceRecord *instance_record(UInt number)
{
    return (InstanceRecord *)tables[TABLE_INSTANCES].data + number - 1;
}

static inline void set_bit(enum Table table, ULong index)
{
    tables[table].data[index / 8] |= 1 << index % 8;
}

#endif
