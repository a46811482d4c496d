#include "record/execs.h"

#include "overrides/procfs.h"
#include "overrides/vforks.h"
#include "record/family.h"
#include "record/files.h"
#include "record/syscalls.h"
#include "seccomp/filters.h"

extern const HChar *VG_(name_of_launcher);
extern SysRes VG_(pre_exec_check)(const HChar *path, Int *fd, Bool allow_set_id);

HChar *__real_vgPlain_getenv(const HChar *name);
HChar *__wrap_vgPlain_getenv(const HChar *name);

enum { SIGNALS = 64, OPEN_PATH_ONLY = 010000000, OPEN_NO_LINK = 0400000 };

/* What the core only pretends to the program, and the next one must really inherit. */
typedef struct {
    struct vki_rlimit files, stack;
    vki_sigset_t mask;
    vki_sigaction_toK_t actions[SIGNALS + 1];
} Inheritance;

static XArray *new_array(SizeT element_size)
{
    return VG_(newXA)(VG_(malloc), "exec", VG_(free), element_size);
}

static void add_text(XArray *text, const HChar *word)
{
    VG_(addBytesToXA)(text, word, VG_(strlen)(word) + 1);
}

static void add_word(XArray *list, const HChar *word) { VG_(addToXA)(list, &word); }

static void add_joined(XArray *list, const HChar *prefix, const HChar *value)
{
    XArray *text = new_array(1);
    VG_(xaprintf)(text, "%s", prefix);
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
    for (; argv && *argv; argv++)
        add_text(text, *argv);
    Arrival arrival = {.kind = ARRIVAL_EXEC,
                       .stack_limit = VG_(client_rlimit_stack).rlim_cur,
                       .size = VG_(sizeXA)(text)};
    Bool admitted = family_arrive(&arrival, VG_(indexXA)(text, 0), admission);
    VG_(deleteXA)(text);
    return admitted;
}

static void make_real(ThreadId tid, Inheritance *ours)
{
    VG_(getrlimit)(VKI_RLIMIT_NOFILE, &ours->files);
    VG_(getrlimit)(VKI_RLIMIT_STACK, &ours->stack);
    VG_(setrlimit)(VKI_RLIMIT_NOFILE, &(struct vki_rlimit){VG_(fd_soft_limit), ours->files.rlim_max});
    VG_(setrlimit)(VKI_RLIMIT_STACK, &VG_(client_rlimit_stack));
    vki_sigset_t mask;
    VG_(do_sys_sigprocmask)(tid, VKI_SIG_BLOCK, NULL, &mask);
    for (Int number = 1; number <= SIGNALS; number++) {
        vki_sigaction_toK_t action = {0}, *old = &ours->actions[number];
        VG_(do_sys_sigaction)(number, NULL, &action);
        action = (vki_sigaction_toK_t){.ksa_handler = action.ksa_handler == VKI_SIG_IGN ? VKI_SIG_IGN
                                                                                      : VKI_SIG_DFL};
        /* To set the action of a blocked signal could discard it, and it cannot reach our handler. */
        Bool stays = mask.sig[0] >> (number - 1) & 1 && action.ksa_handler == VKI_SIG_DFL;
        host_syscall(__NR_rt_sigaction, number, stays ? 0 : (UWord)&action, (UWord)old, sizeof mask);
    }
    host_syscall(__NR_rt_sigprocmask, VKI_SIG_SETMASK, (UWord)&mask, (UWord)&ours->mask, sizeof mask);
}

static void take_back(const Inheritance *ours)
{
    SizeT size = sizeof ours->mask;
    host_syscall(__NR_rt_sigprocmask, VKI_SIG_SETMASK, (UWord)&ours->mask, 0, size);
    for (Int number = 1; number <= SIGNALS; number++)
        host_syscall(__NR_rt_sigaction, number, (UWord)&ours->actions[number], 0, size);
    VG_(setrlimit)(VKI_RLIMIT_NOFILE, &ours->files);
    VG_(setrlimit)(VKI_RLIMIT_STACK, &ours->stack);
}

static Long exec_really(ThreadId tid, Exec exec)
{
    Inheritance ours;
    make_real(tid, &ours);
    Long result =
        host_syscall6(__NR_execveat, exec.folder, exec.path, exec.argv, exec.envp, exec.flags, 0);
    take_back(&ours);
    return result;
}

/* Returns only if it fails, which is too rare to free the words for. */
static void exec_tool(ThreadId tid, const Admission *admission, const HChar *name, Int program,
                      HChar *const *envp)
{
    Int passed[] = {admission->messages, admission->control, admission->log,
                    host_syscall(__NR_dup, files_folder(), 0, 0, 0),
                    host_syscall(__NR_dup, family_socket(), 0, 0, 0)};
    HChar log_option[32], descriptors_option[96];
    VG_(sprintf)(log_option, "--log-fd=%d", passed[0]);
    VG_(sprintf)(descriptors_option, "--descriptors=%d,%d,%d,%d,%d,%d", passed[0], passed[1], passed[2],
                 passed[3], passed[4], program);

    XArray *words = new_array(sizeof(HChar *)), *variables = new_array(sizeof(HChar *));
    const HChar *word = admission->words;
    add_word(words, word);
    add_word(words, log_option);
    add_word(words, descriptors_option);
    add_joined(words, "--name=", name);
    filters_add_options(tid, words);
    while ((word += VG_(strlen)(word) + 1) < admission->words + admission->size)
        add_word(words, word);
    add_word(words, NULL);
    add_joined(variables, "VALGRIND_LIB=", VG_(libdir));
    add_joined(variables, "VALGRIND_LAUNCHER=", VG_(name_of_launcher));
    for (; envp && *envp; envp++)
        add_word(variables, *envp);
    add_word(variables, NULL);

    if (passed[3] >= 0 && passed[4] >= 0)
        exec_really(tid, (Exec){VKI_AT_FDCWD, (Addr) "/proc/thread-self/exe",
                                (Addr)VG_(indexXA)(words, 0), (Addr)VG_(indexXA)(variables, 0), 0});
    for (UInt i = 0; i < sizeof passed / sizeof *passed; i++)
        VG_(close)(passed[i]);
}

/* The kernel would take /proc/self/exe for the tool. */
static Exec as_the_program_means(Exec exec)
{
    const HChar *entry = procfs_own_entry((const HChar *)exec.path);
    if (entry && VG_STREQ(entry, "exe"))
        return (Exec){VG_(cl_exec_fd), (Addr) "", exec.argv, exec.envp, VKI_AT_EMPTY_PATH};
    return exec;
}

/* A new descriptor for the file that would run, which outlasts the exec; or -errno. */
static Long open_program(Exec exec)
{
    HChar link[48];
    VG_(sprintf)(link, "/proc/thread-self/fd/%d", exec.folder);
    Bool is_folder_itself = exec.flags & VKI_AT_EMPTY_PATH && !*(const HChar *)exec.path;
    if (exec.flags & ~(VKI_AT_EMPTY_PATH | VKI_AT_SYMLINK_NOFOLLOW))
        return -VKI_EINVAL;
    if (is_folder_itself)
        return host_syscall(__NR_open, (UWord)link, OPEN_PATH_ONLY, 0, 0);
    return host_syscall(__NR_openat, exec.folder, exec.path,
                        OPEN_PATH_ONLY | (exec.flags & VKI_AT_SYMLINK_NOFOLLOW ? OPEN_NO_LINK : 0), 0);
}

static void try_recorded(ThreadId tid, Exec exec, const HChar *name, Int program)
{
    static HChar path[VKI_PATH_MAX + 1];
    struct vki_stat file;
    VG_(sprintf)(path, "/proc/thread-self/fd/%d", program);
    if (host_syscall(__NR_fstat, program, (UWord)&file, 0, 0) < 0 || !VKI_S_ISREG(file.st_mode) ||
        sr_isError(VG_(pre_exec_check)(path, NULL, True)))
        return;
    /* The tool opens the program by a name, which must still mean the same after the exec. */
    const HChar *asked = (const HChar *)exec.path;
    Bool names_descriptor = procfs_own_entry(asked) || VG_(strncmp)(asked, "/dev/fd/", 8) == 0;
    SizeT length;
    if (!file.st_nlink)
        VG_(sprintf)(path, "/proc/%d/fd/%d", VG_(getpid)(), program);
    else if (!names_descriptor && (*asked == '/' || (*asked && exec.folder == VKI_AT_FDCWD)))
        VG_(strcpy)(path, asked);
    else
        VG_(strcpy)(path, files_path(program, &length));
    Admission admission;
    if (ask(path, (HChar *const *)exec.argv, &admission))
        exec_tool(tid, &admission, *name ? name : path, program, (HChar *const *)exec.envp);
}

/* Logs that the call reads the list and its strings, and returns whether it can. */
static Bool read_strings(ThreadId tid, Addr list)
{
    for (; list; list += sizeof(Addr)) {
        if (!VG_(am_is_valid_for_client)(list, sizeof(Addr), VKI_PROT_READ))
            return False;
        syscalls_reads(tid, list, sizeof(Addr));
        Addr text = *(const Addr *)list;
        syscalls_reads_string(tid, text);
        if (!text || !syscalls_is_string(text))
            return !text;
    }
    return True;
}

Long execs_replace(ThreadId tid, Exec asked)
{
    syscalls_reads_string(tid, asked.path);
    if (!syscalls_is_string(asked.path))
        return -VKI_EFAULT;
    Exec exec = as_the_program_means(asked);
    Long program = open_program(exec);
    Bool is_whole = read_strings(tid, exec.argv) && read_strings(tid, exec.envp);
    if (program >= 0)
        vforks_return_memory();
    if (program >= 0 && is_whole && family_socket() >= 0)
        try_recorded(tid, exec, (const HChar *)asked.path, program);
    if (program >= 0)
        VG_(close)(program);
    else if (program == -VKI_ENOENT) /* most of a search along PATH */
        return program;
    return exec_really(tid, exec);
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
