/* Logs what a branch needs to know of the user's files: what each path led to, and the bytes and
   directory listings that the program is about to destroy. A replay uses none of it. */
#ifndef BACKSLICE_FILE_FACTS_H
#define BACKSLICE_FILE_FACTS_H

#include "core.h"
#include "format.h"

void file_facts_start(UInt thread);
void file_facts_opened(UInt thread, UInt fd, const struct vki_stat *status);
void file_facts_before(UInt thread, const Syscall *call);
void file_facts_after_success(UInt thread, const Syscall *call);
void file_facts_end(UInt thread);

#endif
