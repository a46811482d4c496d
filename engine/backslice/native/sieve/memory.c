#include "sieve/memory.h"

/* So many pages beyond the first trial's stay open. Each costs every later trial a copy. */
enum { SPARE_PAGES = 32, SLOTS = 4 * MOST_DIRTY_PAGES };

ULong memory_new_pages, memory_most_new_pages;

static ULong dirty[MOST_DIRTY_PAGES], dirty_count, usual_count;
static ULong slots[SLOTS]; /* the same pages, hashed */
static bool is_code_unlocked;

static const Region *region_of(ULong address)
{
    const Region *regions = at_place(setup->regions);
    for (ULong low = 0, high = setup->region_count; low < high;) {
        ULong middle = (low + high) / 2;
        if (address < regions[middle].start)
            high = middle;
        else if (address >= regions[middle].end)
            low = middle + 1;
        else
            return &regions[middle];
    }
    return NULL;
}

static ULong *slot_of(ULong page)
{
    ULong index = page / PAGE * 0x9E3779B1 % SLOTS;
    while (slots[index] && slots[index] != page)
        index = (index + 1) % SLOTS;
    return &slots[index];
}

static void put_back(const Region *region, ULong address, ULong size)
{
    if (region->contents)
        copy((void *)address, at_place(region->contents + address - region->start), size);
    else
        clear((void *)address, size);
}

void memory_map(int image)
{
    const Region *regions = at_place(setup->regions);
    for (const Region *each = regions; each < regions + setup->region_count; each++) {
        ULong kind = each->contents ? 0 : MAP_ANONYMOUS;
        required(system_call6(__NR_mmap, each->start, each->end - each->start,
                              each->protection & ~PROT_WRITE,
                              MAP_PRIVATE | MAP_FIXED_NOREPLACE | MAP_NORESERVE | kind, image,
                              each->contents));
    }
}

void memory_restore(void)
{
    for (ULong i = 0; i < dirty_count; i++)
        put_back(region_of(dirty[i]), dirty[i], PAGE);
    if (!usual_count)
        usual_count = dirty_count;
    /* The latest goes first, so that no other was placed behind its slot. */
    for (; dirty_count > usual_count + SPARE_PAGES; dirty_count--) {
        ULong page = dirty[dirty_count - 1];
        *slot_of(page) = 0;
        system_call(__NR_mprotect, page, PAGE, region_of(page)->protection & ~PROT_WRITE);
    }
    memory_new_pages = 0;
}

bool memory_can_read(ULong address, ULong size)
{
    for (ULong at = address; at - address < size;) {
        const Region *region = region_of(at);
        if (!region)
            return false;
        at = region->end;
    }
    return true;
}

bool memory_open(ULong address, ULong size)
{
    for (ULong at = address; at - address < size; at = (at & -PAGE) + PAGE) {
        const Region *region = region_of(at);
        ULong page = at & -PAGE;
        if (!region || !(region->protection & PROT_WRITE))
            return false;
        if (*slot_of(page))
            continue;
        if (dirty_count == MOST_DIRTY_PAGES)
            memory_new_pages = memory_most_new_pages;
        if (++memory_new_pages > memory_most_new_pages ||
            system_call(__NR_mprotect, page, PAGE, region->protection) < 0)
            return false;
        *slot_of(page) = dirty[dirty_count++] = page;
    }
    return true;
}

void memory_unlock_code(void)
{
    const Region *regions = at_place(setup->regions);
    for (const Region *each = regions; each < regions + setup->region_count; each++)
        if (each->protection & PROT_EXEC && !is_code_unlocked)
            required(system_call(__NR_mprotect, each->start, each->end - each->start,
                                 each->protection | PROT_WRITE));
    is_code_unlocked = true;
}

void memory_patch(ULong address, const void *bytes, ULong size)
{
    const Region *region = region_of(address);
    ULong start = address & -PAGE, length = address + size - start;
    required(region && address + size <= region->end ? 0 : -1);
    if (!is_code_unlocked)
        required(system_call(__NR_mprotect, start, length, PROT_READ | PROT_WRITE));
    if (bytes)
        copy((void *)address, bytes, size);
    else
        put_back(region, address, size);
    if (!is_code_unlocked)
        required(system_call(__NR_mprotect, start, length, region->protection));
}
