/* The core's private interface to its address space manager, which manager.c implements, and the
   helpers of the core's own manager that we keep. */
#ifndef BACKSLICE_SPACE_CORE_SPACE_H
#define BACKSLICE_SPACE_CORE_SPACE_H

#include "core.h"

typedef struct {
    enum { REQUEST_FIXED, REQUEST_HINT, REQUEST_ANY } kind;
    Addr start;
    SizeT size;
} MapRequest;

extern SysRes VG_(am_do_mmap_NO_NOTIFY)(Addr start, SizeT size, UInt protection, UInt flags, Int fd,
                                        Off64T offset);
extern SysRes ML_(am_do_munmap_NO_NOTIFY)(Addr start, SizeT size);
extern SysRes ML_(am_do_extend_mapping_NO_NOTIFY)(Addr start, SizeT old_size, SizeT size);
extern SysRes ML_(am_do_relocate_nooverlap_mapping_NO_NOTIFY)(Addr source, SizeT old_size,
                                                              Addr target, SizeT size);
extern Bool ML_(am_get_fd_d_i_m)(Int fd, ULong *device, ULong *inode, UInt *mode);
extern Bool ML_(am_resolve_filename)(Int fd, HChar *buffer, Int size);
extern void ML_(am_segnames_init)(void);
extern Int ML_(am_allocate_segname)(const HChar *name);
extern const HChar *ML_(am_get_segname)(Int index);
extern void ML_(am_inc_refcount)(Int index);
extern void ML_(am_dec_refcount)(Int index);
__attribute__((noreturn)) extern void ML_(am_barf)(const HChar *why);

#endif
