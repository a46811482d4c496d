/* Copies of the ELF files that the program maps, made before it can change or delete them. */
#ifndef BACKSLICE_FILES_H
#define BACKSLICE_FILES_H

#include "core.h"

void files_init(Int folder_fd);
Int files_folder(void);

/* The number of the file's copy, or 0 if it is no ELF file. */
ULong files_store(Int fd);

/* Likewise for a file that exists only in the tool. */
ULong files_store_bytes(const HChar *path, const UChar *bytes, SizeT size);

/* What a descriptor of this process is open on, and its length. Valid until the next call. */
const HChar *files_path(Int fd, SizeT *length);

/* Opens a file of /proc/self, which belongs to root once the program has changed its user. */
Int files_open_own(const HChar *path);

#endif
