/* What the walk has found, as Python reads it (enum Table in protocol.h). */
#ifndef BACKSLICE_SLICING_TABLES_H
#define BACKSLICE_SLICING_TABLES_H

#include "buffer.h"
#include "slicing/protocol.h"

extern Buffer tables[TABLE_COUNT];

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
