#include "overrides/growth.h"

#include "guest.h"
#include "space/areas.h"
#include "space/core_space.h"

#define HEAP_ROOM_END 0x1000000000ULL

enum { MAX_MAIN_STACK = 1 << 30, MAP_NO_RESERVE = 0x4000 };
enum { ZEROED = VKI_MAP_FIXED | VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS };

static Addr heap_start, heap_break, stack_bottom;

Bool stack_holds(Addr address) { return stack_bottom <= address && address < STACK_TOP; }

void brk_init(void)
{
    Bool had_code;
    const Area *old_room = area_at(VG_(brk_base) + VKI_PAGE_SIZE);
    VG_(am_munmap_client)(&had_code, VG_(brk_base), area_end(old_room) - VG_(brk_base));
    /* The first free address above the tool, which is above the program's own data. */
    for (heap_start = TOOL_END; area_at(heap_start)->segment.kind != SkFree;)
        heap_start = area_end(area_at(heap_start));
    heap_break = heap_start;
    Addr end = min_of(area_end(area_at(heap_start)), heap_start + HEAP_ROOM_END - TOOL_END);
    VG_(am_create_reservation)(heap_start, end - heap_start, SmFixed, 0);
}

static Bool map_zeroed(Addr start, Addr end, UInt protection, UInt flags)
{
    if (!areas_are(SkFree | SkResvn, start, end - start, VKI_PROT_NONE) ||
        sr_isError(VG_(am_do_mmap_NO_NOTIFY)(start, end - start, protection, ZEROED | flags, -1, 0)))
        return False;
    ML_(notify_core_and_tool_of_mmap)(start, end - start, protection, ZEROED, -1, 0);
    return True;
}

Addr brk_move(Addr wanted)
{
    Addr old_end = VG_PGROUNDUP(heap_break), end = VG_PGROUNDUP(wanted);
    if (wanted < heap_start || wanted > TOOL_SPACE ||
        wanted - heap_start > VG_(client_rlimit_data).rlim_cur)
        return heap_break;
    if (end > old_end && !map_zeroed(old_end, end, VKI_PROT_READ | VKI_PROT_WRITE, 0))
        return heap_break;
    if (end < old_end) {
        ML_(am_do_munmap_NO_NOTIFY)(end, old_end - end);
        ML_(notify_core_and_tool_of_munmap)(end, old_end - end);
        VG_(am_create_reservation)(end, old_end - end, SmFixed, 0);
    }
    return heap_break = wanted;
}

void stack_fill_limit(void)
{
    if (!stack_bottom) { /* The log already has this much. */
        const Area *room = area_at(area_at(STACK_TOP - 1)->segment.start - 1);
        stack_bottom = room->segment.start + VKI_PAGE_SIZE;
        VG_(extend_stack)(1, stack_bottom);
    }
    Addr bottom = STACK_TOP - VG_PGROUNDDN(min_of(VG_(client_rlimit_stack).rlim_cur, MAX_MAIN_STACK));
    if (bottom >= stack_bottom ||
        !map_zeroed(bottom, stack_bottom, area_at(stack_bottom)->protection, MAP_NO_RESERVE))
        return;
    stack_bottom = bottom;
    VG_(am_create_reservation)(bottom - VKI_PAGE_SIZE, VKI_PAGE_SIZE, SmUpper, 0);
}
