/* Logs the address space: how it starts, and each change to it.

   A private mapping of an ELF file refers to the file's stored copy. Anything else is logged as
   zeroed memory, and then the pages that are not zero, unless it is large (shared/shared.h). */
#ifndef BACKSLICE_MAPPINGS_H
#define BACKSLICE_MAPPINGS_H

#include "core.h"

void mappings_init(void);

/* Changes are logged from then on. */
void mappings_log_initial(void);

/* Reads the program's memory whatever its protection, and never faults. Returns how many bytes. */
SizeT mappings_read(Addr address, void *bytes, SizeT size);

/* In the child. */
void mappings_forked(void);

/* The kernel has made a mapping, or moved the contents of one, without the core. */
void mappings_added(Addr address, SizeT size);
void mappings_moved(Addr source, Addr target, SizeT size);

/* After a successful madvise. */
void mappings_advised(Addr address, SizeT size, UWord advice);

/* The kernel has written there, whatever the protection. */
void mappings_forced_write(Addr address, SizeT size);
void mappings_written_by_another(Addr address, SizeT size);

/* The program changed a file, which it may also have mapped. */
void mappings_file_written(Int fd, Long offset, SizeT size);
void mappings_file_truncated(Int fd, ULong size);

enum { AT_FILE_POSITION = -1 }; /* as an offset: the write ended at the descriptor's position */

#endif
