/* The map of the whole address space: areas in order, with no gaps, since free space is one too.
   It grows as needed, and a change costs no pass over it. */
#ifndef BACKSLICE_SPACE_AREAS_H
#define BACKSLICE_SPACE_AREAS_H

#include "core.h"
#include "format.h"

/* The program's mappings go to the first room from PROGRAM_SPACE on. The memory of the tool and of
   the core is far from there, so that no recording needs it, however large the program grows. */
#define PROGRAM_SPACE 0x4000000ULL
#define STACK_TOP 0x1fff001000ULL
#define TOOL_SPACE 0x6a0000000000ULL
#define TOOL_SPACE_END 0x6b0000000000ULL
#define KERNEL_SPACE 0x7ffffffff000ULL

/* A replay shares no address with the recorder: see Tool in record/toolchain.py. */
static inline Bool is_replayer(void) { return (Addr)VG_(printf) >= REPLAYER_START; }

enum { PROGRAM_KINDS = SkAnonC | SkFileC | SkShmC, TOOL_KINDS = SkAnonV | SkFileV };

typedef struct {
    NSegment segment; /* what the core sees. It allows nothing while the area is guarded */
    UInt protection;  /* what the program asked for */
    Bool shared;
    Bool guarded;       /* by MADV_GUARD_INSTALL */
    Bool not_inherited; /* MADV_DONTFORK */
    Bool grows_down;    /* it asked for MAP_GROWSDOWN */
} Area;

void areas_init(void);

/* Never NULL. Valid until the next change. */
const Area *area_at(Addr address);

static inline Addr area_end(const Area *area) { return area->segment.end + 1; }

/* The area at `address`, cut to the part that lies before `end`. */
Area area_part(Addr address, Addr end);

Area area_of(SegKind kind, Addr start, SizeT size, UInt protection);

/* Puts it in the place of whatever was there. Returns whether code was translated from that. */
Bool areas_put(Area area);

/* Whether the range has only areas of these kinds, which allow this access. */
Bool areas_are(UInt kinds, Addr start, SizeT size, UInt protection);

/* The first free range of this size, or 0. */
Addr areas_room_for_program(SizeT size);
Addr areas_room_for_tool(SizeT size);

#endif
