/* Finds the vDSO in each of the usual ways, and calls it. */
#include "probe.h"
#include <dlfcn.h>
#include <elf.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <time.h>

static int is_in_maps(const void *start)
{
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, " [vdso]\n"))
            return strtoul(line, NULL, 16) == (uintptr_t)start && strstr(line, " r-xp ");
    return 0;
}

static int is_in_proc(const void *start)
{
    Elf64_auxv_t entry;
    for (int fd = open("/proc/self/auxv", O_RDONLY); read(fd, &entry, sizeof entry) > 0;)
        if (entry.a_type == AT_SYSINFO_EHDR)
            return entry.a_un.a_val == (uintptr_t)start;
    return 0;
}

#define CRASHES(call) (sigsetjmp(probing, 1) ? 1 : ((void)(call), 0))

static void pass_bad_pointers(void)
{
    void *bad = map_pages(1, PROT_READ);
    handle(SIGSEGV, leave_probe, 0);
    say("a coarse clock crashes %d", CRASHES(clock_gettime(CLOCK_MONOTONIC_COARSE, bad)));
    say("the processor's crashes %d", CRASHES(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, bad)));
    say("the date crashes %d", CRASHES(time(bad)));
    say("the zone crashes %d", CRASHES(gettimeofday(&(struct timeval){0}, bad)));
}

int main(void)
{
    const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    CHECK(image);
    say("a library %d", !memcmp(image->e_ident, ELFMAG, SELFMAG) && image->e_type == ET_DYN);
    say("with sections %d", ((const Elf64_Shdr *)((const char *)image + image->e_shoff))[1].sh_size > 0);
    say("in the maps %d", is_in_maps(image));
    say("in the vector %d", is_in_proc(image));
    pass_bad_pointers();

    void *library = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    CHECK(library);
    int (*read_clock)(clockid_t, struct timespec *) = dlvsym(library, "__vdso_clock_gettime", "LINUX_2.6");
    struct timespec before, now;
    CHECK(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &before) == 0);
    say("reads the clock %d", read_clock(CLOCK_MONOTONIC, &now) == 0 && now.tv_sec >= before.tv_sec);
    say("fails with %d", read_clock(1000, &now));
    time_t seconds = time(NULL); /* @time */
    say("has the date %d", seconds > 1000000000); /* @date */
}
