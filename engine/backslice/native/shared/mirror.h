/* What a replay holds in the regions. Where the real memory is found to differ from this mirror,
   the difference is logged, as an input at the current clock. */
#ifndef BACKSLICE_SHARED_MIRROR_H
#define BACKSLICE_SHARED_MIRROR_H

#include "core.h"

/* The log has the whole range, as zeros or as what the memory holds now. */
void mirror_add_zeros(Addr start, Addr end);
void mirror_add_present(Addr start, Addr end);

/* The private pages that the log has become shared ones. */
void mirror_share(Addr start, Addr end);

void mirror_forget(Addr start, Addr end);
void mirror_move(Addr source, Addr target, SizeT size);

Bool mirror_has(Addr address);

/* Logs what is new in the pages of the range. It never faults: it returns how many bytes exist,
   since a mapping can be longer than its file. */
SizeT mirror_update(Addr address, SizeT size);

/* The program has just loaded `bytes` from `address`. Makes sure that a replay does too. */
void mirror_loaded(Addr address, const UChar *bytes, SizeT size);

/* A replay will make this write as well. */
void mirror_stored(Addr address, const UChar *bytes, SizeT size);

/* The range as a replay has it. Its pages in the regions must be in the mirror. */
void mirror_read(Addr address, UChar *bytes, SizeT size);

/* Updates at most `count` shared pages, the latest used first. Returns how many. */
SizeT mirror_update_recent(SizeT count);

#endif
