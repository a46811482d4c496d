#include "vdso/vdso.h"

#include "format.h"
#include "record/files.h"

extern const UChar vdso_image[], vdso_image_end[];

enum { AUX_IGNORED = 1, AUX_VDSO = 33 };

/* The core has blanked the kernel's entry. */
static UWord *spare_entry(void)
{
    for (UWord *entry = VG_(client_auxv); entry[0]; entry += 2)
        if (entry[0] == AUX_IGNORED || entry[0] == AUX_VDSO)
            return entry;
    return NULL;
}

void vdso_map(void)
{
    enum { CODE = VKI_PROT_READ | VKI_PROT_EXEC };
    UWord *entry = spare_entry();
    SizeT size = vdso_image_end - vdso_image;
    tl_assert(size <= VDSO_SIZE);
    if (!entry || sr_isError(VG_(am_mmap_anon_fixed_client)(VDSO_START, VDSO_SIZE, VKI_PROT_READ | VKI_PROT_WRITE)))
        return;
    copy_bytes((void *)VDSO_START, vdso_image, size);
    host_syscall(__NR_mprotect, VDSO_START, VDSO_SIZE, CODE, 0);
    VG_(am_notify_mprotect)(VDSO_START, VDSO_SIZE, CODE);
    entry[0] = AUX_VDSO;
    entry[1] = VDSO_START;
    /* The core serves /proc/self/auxv from this file. */
    host_syscall(__NR_pwrite64, VG_(cl_auxv_fd), (UWord)entry, 2 * sizeof *entry, (Addr)entry - (Addr)VG_(client_auxv));
}

ULong vdso_store(void) { return files_store_bytes("/linux-vdso.so.1", vdso_image, vdso_image_end - vdso_image); }

Bool vdso_answers(Addr pc, UInt number, const UWord *args)
{
    Bool names_clock = number == __NR_clock_gettime || number == __NR_clock_getres;
    return pc - VDSO_START < VDSO_SIZE && (!names_clock || ((UInt)args[0] < 32 && VDSO_CLOCKS >> args[0] % 32 & 1));
}
