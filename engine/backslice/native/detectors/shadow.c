#include "detectors/shadow.h"

#include "clock.h"

DetectSetup detect_setup;
DetectStatus detect_status;

enum {
    MAP_NO_RESERVE = 0x4000,
    MAP_NO_REPLACE = 0x100000,
    ADVISE_NO_HUGE_PAGES = 15,
    ADVISE_NO_DUMP = 16,
    ZEROED = VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS | MAP_NO_RESERVE,
    /* A range this large is mapped afresh rather than filled, since the program may never use it. */
    LARGE = 1 << 18,
    PATTERN_SIZE = 1 << 21,
};

static Long undefined_pattern = -1;

static Addr map(Addr start, SizeT size, UWord flags, Long fd)
{
    Addr result;
    register UWord fourth __asm__("r10") = flags;
    register UWord fifth __asm__("r8") = fd;
    register UWord sixth __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"((UWord)__NR_mmap), "D"(start), "S"(size),
                       "d"((UWord)(VKI_PROT_READ | VKI_PROT_WRITE)), "r"(fourth), "r"(fifth),
                       "r"(sixth)
                     : "rcx", "r11", "memory");
    return result;
}

static void fill(Addr start, SizeT size, UChar byte)
{
    if (size < 8 || size > 256) {
        __asm__ volatile("rep stosb" : "+D"(start), "+c"(size) : "a"(byte) : "memory");
        return;
    }
    ULong word = byte * 0x0101010101010101ULL;
    for (SizeT done = 0; done + 8 < size; done += 8)
        *(ULong *)(start + done) = word;
    *(ULong *)(start + size - 8) = word;
}

Bool shadow_reserve(Addr start, SizeT size)
{
    if (map(start, size, ZEROED | MAP_NO_REPLACE, -1) != start)
        return False;
    host_syscall(__NR_madvise, start, size, ADVISE_NO_HUGE_PAGES, 0);
    host_syscall(__NR_madvise, start, size, ADVISE_NO_DUMP, 0);
    return True;
}

static void make_undefined_pattern(void)
{
    Long fd = host_syscall(__NR_memfd_create, (UWord) "undefined", 0, 0, 0);
    if (fd < 0 || host_syscall(__NR_ftruncate, fd, PATTERN_SIZE, 0, 0) < 0)
        return;
    Addr pattern = TABLE_SPACE - PATTERN_SIZE;
    if (map(pattern, PATTERN_SIZE, VKI_MAP_SHARED | VKI_MAP_FIXED, fd) != pattern)
        return;
    fill(pattern, PATTERN_SIZE, 0xff);
    map(pattern, PATTERN_SIZE, ZEROED | VKI_MAP_FIXED, -1);
    undefined_pattern = fd;
}

Bool shadow_init(void)
{
    if (!shadow_reserve(UNDEFINED_SHADOW, 2 * SHADOW_SPAN))
        return False;
    if (tracking(TRACK_DEFINEDNESS))
        make_undefined_pattern();
    return True;
}

static void fill_pages(Addr start, Addr end, UChar byte)
{
    while (start < end) {
        SizeT size = byte ? min_of(end - start, PATTERN_SIZE) : end - start;
        UWord flags = VKI_MAP_FIXED | (byte ? VKI_MAP_PRIVATE | MAP_NO_RESERVE : ZEROED);
        if (map(start, size, flags, byte ? undefined_pattern : -1) != start)
            fill(start, size, byte);
        start += size;
    }
}

static void fill_shadow(Addr shadow, Addr address, SizeT size, UChar byte)
{
    if (address >= SHADOW_SPAN || size > SHADOW_SPAN - address)
        return;
    Addr start = shadow + address, end = start + size;
    if (size < LARGE) {
        fill(start, size, byte);
        return;
    }
    fill(start, VG_PGROUNDUP(start) - start, byte);
    fill_pages(VG_PGROUNDUP(start), VG_PGROUNDDN(end), byte);
    fill(VG_PGROUNDDN(end), end - VG_PGROUNDDN(end), byte);
}

void shadow_set_undefined(Addr address, SizeT size)
{
    if (tracking(TRACK_DEFINEDNESS))
        fill_shadow(UNDEFINED_SHADOW, address, size, 0xff);
}

void shadow_set_defined(Addr address, SizeT size)
{
    if (tracking(TRACK_DEFINEDNESS))
        fill_shadow(UNDEFINED_SHADOW, address, size, 0);
}

void shadow_reset(Addr address, SizeT size)
{
    shadow_set_defined(address, size);
    if (tags_in_memory())
        fill_shadow(TAG_SHADOW, address, size, 0);
}

void shadow_copy(Addr target, Addr source, SizeT size)
{
    shadow_reset(target, size);
    for (Addr shadow = UNDEFINED_SHADOW; shadow <= TAG_SHADOW; shadow += SHADOW_SPAN)
        for (SizeT done = 0; done < size; done += VKI_PAGE_SIZE)
            if (!page_is_zero((const void *)(shadow + source + done)))
                copy_bytes((void *)(shadow + target + done), (void *)(shadow + source + done),
                           VKI_PAGE_SIZE);
}

SizeT shadow_defined_prefix(Addr address, SizeT size)
{
    if (!tracking(TRACK_DEFINEDNESS) || address >= SHADOW_SPAN || size > SHADOW_SPAN - address)
        return size;
    SizeT done = 0;
    while (done < size && !*undefined_at(address + done))
        done += 8;
    while (done < size && !*(const UChar *)undefined_at(address + done))
        done++;
    return min_of(done, size);
}

/* VEX keeps the general registers in the order of their encoding. */
static Int offset_of(UInt word)
{
    static const UChar encoding[] = {0, 3, 1, 2, 6, 7, 5, 4};
    return GUEST_OFFSET(guest_RAX) + 8 * (word < 8 ? encoding[word] : word);
}

static ULong shadow_register(Int area, UInt word)
{
    ULong value;
    VG_(get_shadow_regs_area)(VG_(get_running_tid)(), (UChar *)&value, area, offset_of(word), 8);
    return value;
}

ULong register_undefined(UInt word) { return shadow_register(1, word); }
ULong register_tag(UInt word) { return shadow_register(2, word); }

void register_define(UInt word, ULong tag)
{
    ULong defined = 0;
    ThreadId tid = VG_(get_running_tid)();
    VG_(set_shadow_regs_area)(tid, 1, offset_of(word), 8, (UChar *)&defined);
    VG_(set_shadow_regs_area)(tid, 2, offset_of(word), 8, (UChar *)&tag);
}

UInt argument_register(UInt index)
{
    static const UChar words[] = {5, 4, REG_RDX, REG_RCX, 8, 9};
    return words[index];
}
