/* Rebuilds the program's address space. Every mapping is private, so a fork is a checkpoint and
   no replay can write a file. Each function returns whether it could do as asked. */
#ifndef BACKSLICE_REPLAY_MEMORY_H
#define BACKSLICE_REPLAY_MEMORY_H

#include "core.h"
#include "format.h"

void memory_init(Int files_fd);
void memory_unmap_all(void);

Bool memory_map(const Mapping *mapping);
Bool memory_unmap(Addr address, SizeT size);
Bool memory_protect(Addr address, SizeT size, UInt protection);
Bool memory_move(const Move *move);
Bool memory_write(Addr address, const void *bytes, SizeT size);

/* Writes within one page whatever its protection. If it was unrecorded, it no longer is. */
Bool memory_force(Addr address, const void *bytes, SizeT size);

#endif
