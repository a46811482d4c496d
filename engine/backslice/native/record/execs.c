/* At an exec, starts the tool again around the new program, if Python wants that one recorded.
   The core's own --trace-children could not hand over a new log, nor keep argv[0]. */
#include "record/family.h"
#include "record/files.h"

extern struct vki_rlimit VG_(client_rlimit_stack);
extern const HChar *VG_(name_of_launcher);

SysRes __real_vgPlain_do_syscall(UWord number, UWord, UWord, UWord, UWord, UWord, UWord, UWord, UWord);
SysRes __wrap_vgPlain_do_syscall(UWord number, UWord, UWord, UWord, UWord, UWord, UWord, UWord, UWord);
HChar *__real_vgPlain_getenv(const HChar *name);
HChar *__wrap_vgPlain_getenv(const HChar *name);

static XArray *new_array(SizeT element_size)
{
    return VG_(newXA)(VG_(malloc), "exec", VG_(free), element_size);
}

static void add_text(XArray *text, const HChar *word)
{
    VG_(addBytesToXA)(text, word, VG_(strlen)(word) + 1);
}

static void add_word(XArray *list, const HChar *word) { VG_(addToXA)(list, &word); }

static void add_variable(XArray *list, const HChar *name, const HChar *value)
{
    XArray *text = new_array(1);
    VG_(xaprintf)(text, "%s=", name);
    add_text(text, value);
    add_word(list, VG_(indexXA)(text, 0));
}

static Bool ask(const HChar *path, HChar *const *argv, Admission *admission)
{
    static HChar folder[VKI_PATH_MAX + 1];
    if (host_syscall(__NR_getcwd, (UWord)folder, sizeof folder, 0, 0) < 0)
        VG_(strcpy)(folder, "/");
    XArray *text = new_array(1);
    add_text(text, folder);
    add_text(text, path);
    for (; *argv; argv++)
        add_text(text, *argv);
    Arrival arrival = {.kind = ARRIVAL_EXEC,
                       .stack_limit = VG_(client_rlimit_stack).rlim_cur,
                       .size = VG_(sizeXA)(text)};
    return family_arrive(&arrival, VG_(indexXA)(text, 0), admission);
}

/* The core only pretends to change these, so the next program would not inherit them. */
static void make_limits_real(void)
{
    struct vki_rlimit files;
    VG_(getrlimit)(VKI_RLIMIT_NOFILE, &files);
    files.rlim_cur = VG_(fd_soft_limit);
    VG_(setrlimit)(VKI_RLIMIT_NOFILE, &files);
    VG_(setrlimit)(VKI_RLIMIT_STACK, &VG_(client_rlimit_stack));
}

/* Returns only if it fails. Nothing is freed, since some program replaces us either way. */
static void exec_tool(const Admission *admission, HChar *const *envp)
{
    Int passed[] = {admission->messages, admission->control, admission->log,
                    host_syscall(__NR_dup, files_folder(), 0, 0, 0),
                    host_syscall(__NR_dup, family_socket(), 0, 0, 0)};
    HChar log_option[32], descriptors_option[96];
    VG_(sprintf)(log_option, "--log-fd=%d", passed[0]);
    VG_(sprintf)(descriptors_option, "--descriptors=%d,%d,%d,%d,%d", passed[0], passed[1], passed[2],
                 passed[3], passed[4]);

    XArray *words = new_array(sizeof(HChar *)), *variables = new_array(sizeof(HChar *));
    const HChar *word = admission->words;
    add_word(words, word);
    add_word(words, log_option);
    add_word(words, descriptors_option);
    while ((word += VG_(strlen)(word) + 1) < admission->words + admission->size)
        add_word(words, word);
    add_word(words, NULL);
    add_variable(variables, "VALGRIND_LIB", VG_(libdir));
    add_variable(variables, "VALGRIND_LAUNCHER", VG_(name_of_launcher));
    for (; envp && *envp; envp++)
        add_word(variables, *envp);
    add_word(variables, NULL);

    if (passed[3] >= 0 && passed[4] >= 0) {
        make_limits_real();
        host_syscall(__NR_execve, (UWord) "/proc/self/exe", (UWord)VG_(indexXA)(words, 0),
                     (UWord)VG_(indexXA)(variables, 0), 0);
    }
    for (UInt i = 0; i < sizeof passed / sizeof *passed; i++)
        VG_(close)(passed[i]);
}

/* By now the core has checked the program, ended the other threads and reset the signals. */
SysRes __wrap_vgPlain_do_syscall(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f,
                                 UWord g, UWord h)
{
    if (number == __NR_execve && family_socket() >= 0) {
        Admission admission;
        if (ask((const HChar *)a, (HChar *const *)b, &admission))
            exec_tool(&admission, (HChar *const *)c);
        make_limits_real();
    }
    return __real_vgPlain_do_syscall(number, a, b, c, d, e, f, g, h);
}

/* The core cannot start without a temporary file, and TMPDIR is the program's to get wrong. */
HChar *__wrap_vgPlain_getenv(const HChar *name)
{
    enum { WRITABLE = 2 };
    HChar *value = __real_vgPlain_getenv(name);
    Bool useless = value && VG_STREQ(name, "TMPDIR") &&
                   host_syscall(__NR_access, (UWord)value, WRITABLE, 0, 0) < 0;
    return useless ? NULL : value;
}
