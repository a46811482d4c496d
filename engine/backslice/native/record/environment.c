#include "record/environment.h"

#include "record/log.h"

static SizeT auxv_words(void)
{
    SizeT words = 2;
    while (VG_(client_auxv)[words - 2])
        words += 2;
    return words;
}

/* Takes the core's library off the front of the list. Returns whether the user had set one. */
static Bool restore_preload(HChar *list)
{
    const HChar *ours = VG_(strstr)(list, "/vgpreload_core-");
    const HChar *others = ours ? VG_(strchr)(ours, ':') : NULL;
    if (others)
        VG_(memmove)(list, others + 1, VG_(strlen)(others));
    return others || !ours;
}

static Bool has_name(const HChar *variable, const HChar *name)
{
    return VG_(strncmp)(variable, name, VG_(strlen)(name)) == 0;
}

void environment_restore(void)
{
    HChar **kept = VG_(client_envp), *text = *kept;
    for (HChar **each = kept; *each; each++) {
        if (has_name(*each, "VALGRIND_LIB=") || has_name(*each, "VALGRIND_LAUNCHER="))
            continue;
        if (has_name(*each, "LD_PRELOAD=") && !restore_preload(VG_(strchr)(*each, '=') + 1))
            continue;
        SizeT size = VG_(strlen)(*each) + 1; /* The strings stay adjacent, as /proc shows them. */
        *kept++ = VG_(memmove)(text, *each, size);
        text += size;
    }
    *kept++ = NULL;
    /* The loader looks for the auxiliary vector right after the environment. */
    VG_(memmove)(kept, VG_(client_auxv), auxv_words() * sizeof(UWord));
    VG_(client_auxv) = (UWord *)kept;
}

void environment_name_program(const HChar *name)
{
    HChar **argv = VG_(client_envp) - 2 - VG_(sizeXA)(VG_(args_for_client));
    SizeT room = VG_(strlen)(argv[0]), length = VG_(strlen)(name);
    /* At the end of the room, because some programs count on the arguments being adjacent. */
    if (length <= room)
        argv[0] = VG_(strcpy)(argv[0] + room - length, name);
}

void environment_log_auxv(void)
{
    log_note(NOTE_AUXV, 0, VG_(client_auxv), auxv_words() * sizeof(UWord));
}
