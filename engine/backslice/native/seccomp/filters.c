#include "seccomp/filters.h"

#include "record/limits.h"
#include "record/log.h"
#include "record/syscalls.h"
#include "record/threads.h"
#include "seccomp/bpf.h"
#include "vdso/vdso.h"

enum { SYS_SECCOMP = 317, SET_FILTER = 1, GET_MODE = 21, WITH_LISTENER = 8, LONGEST_FILTER = 4096 };

struct Filter {
    const Filter *earlier;
    UInt length; /* 0 stands for the strict mode */
    BpfInstruction code[];
};

/* Linux's struct sock_fprog. */
typedef struct {
    UShort length;
    const BpfInstruction *code;
} Program;

static const Filter *inherited;

static const BpfInstruction pass_tool[] = {
    {BPF_LOAD | BPF_INPUT, 0, 0, offsetof(BpfInput, pc) + sizeof(UInt)},
    {BPF_JUMP | BPF_EQUAL, 0, 4, 0},
    {BPF_LOAD | BPF_INPUT, 0, 0, offsetof(BpfInput, pc)},
    {BPF_JUMP | BPF_AT_LEAST, 0, 2, TOOL_START},
    {BPF_JUMP | BPF_AT_LEAST, 1, 0, TOOL_END},
    {BPF_RETURN, 0, 0, FILTER_ALLOW},
    {BPF_LOAD | BPF_CONSTANT, 0, 0, 0},
};
enum { PREFIX = sizeof pass_tool / sizeof *pass_tool };

static Filter *new_filter(const Filter *earlier, UInt length)
{
    Filter *filter = VG_(malloc)("filter", sizeof *filter + length * sizeof *filter->code);
    *filter = (Filter){earlier, length};
    return filter;
}

static void log_filter(ThreadId tid, const Filter *filter, UInt flags)
{
    log_write(STREAM_EVENTS, EVENT_FILTER, recorded_thread(tid)->number, &(FilterAdded){flags},
              sizeof(FilterAdded), filter->code, filter->length * sizeof *filter->code);
}

static void confine(ThreadId tid, const Filter *filter, UInt flags)
{
    for (ThreadId each = 1; each < VG_N_THREADS; each++)
        if (each == tid || (flags & FILTER_FOR_ALL_THREADS && VG_(is_valid_tid)(each)))
            recorded_thread(each)->filter = filter;
    log_filter(tid, filter, flags);
}

static Long tell_kernel(UInt flags, const Program *program)
{
    return host_syscall(SYS_SECCOMP, SET_FILTER, flags, (UWord)program, 0);
}

/* The log keeps the bytes of short reads only. */
static void log_reads(ThreadId tid, Addr address, SizeT size)
{
    for (SizeT done = 0; done < size; done += MAX_ARGUMENT_BYTES)
        syscalls_reads(tid, address + done, min_of(size - done, MAX_ARGUMENT_BYTES));
}

static Bool is_any_thread_strict(void)
{
    for (ThreadId each = 1; each < VG_N_THREADS; each++)
        if (VG_(is_valid_tid)(each) && filters_are_strict(each))
            return True;
    return False;
}

Long filters_add(ThreadId tid, UInt flags, Addr address)
{
    static BpfInstruction guarded[LONGEST_FILTER];
    if (!can_read(address, sizeof(Program)))
        return tell_kernel(flags, NULL);
    Program given = *(const Program *)address;
    SizeT size = given.length * sizeof *given.code;
    syscalls_reads(tid, address, sizeof given.length);
    syscalls_reads(tid, address + offsetof(Program, code), sizeof given.code);
    if (!size || given.length > LONGEST_FILTER || !can_read((Addr)given.code, size))
        return tell_kernel(flags, &(Program){given.length, given.code ? (const void *)~0UL : NULL});
    log_reads(tid, (Addr)given.code, size);
    if (flags & WITH_LISTENER || PREFIX + given.length > LONGEST_FILTER ||
        (flags & FILTER_FOR_ALL_THREADS && is_any_thread_strict())) {
        limit_met(LIMIT_SECCOMP, 0);
        return -VKI_EINVAL;
    }
    copy_bytes(guarded, pass_tool, sizeof pass_tool);
    copy_bytes(guarded + PREFIX, given.code, size);
    Long result = tell_kernel(flags, &(Program){PREFIX + given.length, guarded});
    if (result == 0) {
        Filter *filter = new_filter(recorded_thread(tid)->filter, given.length);
        copy_bytes(filter->code, guarded + PREFIX, size);
        confine(tid, filter, flags);
    }
    return result;
}

/* The kernel is not told, since such a thread can start no program. */
Long filters_make_strict(ThreadId tid)
{
    if (host_syscall(__NR_prctl, GET_MODE, 0, 0, 0) != 0)
        return -VKI_EINVAL;
    confine(tid, new_filter(NULL, 0), 0);
    return 0;
}

Bool filters_are_strict(ThreadId tid)
{
    const Filter *filter = recorded_thread(tid)->filter;
    return filter && !filter->length;
}

static Int rank(UInt verdict) { return verdict & FILTER_ACTION; }

UInt filters_judge(ThreadId tid, UInt number, const UWord *arg)
{
    const Filter *filter = recorded_thread(tid)->filter;
    if (!filter || vdso_answers(VG_(get_IP)(tid), number, arg))
        return FILTER_ALLOW;
    if (!filter->length)
        return number == __NR_read || number == __NR_write || number == __NR_exit || number == __NR_rt_sigreturn
                   ? FILTER_ALLOW
                   : FILTER_KILL_THREAD;
    BpfInput input = {number, FILTER_ARCHITECTURE, VG_(get_IP)(tid), {arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]}};
    UInt strictest = FILTER_ALLOW;
    for (; filter; filter = filter->earlier) {
        UInt verdict = bpf_run(filter->code, &input);
        if (rank(verdict) < rank(strictest))
            strictest = verdict;
    }
    return strictest;
}

static void add_options(const Filter *filter, XArray *words)
{
    if (!filter)
        return;
    add_options(filter->earlier, words);
    XArray *text = VG_(newXA)(VG_(malloc), "filter", VG_(free), 1);
    VG_(xaprintf)(text, "--filter=");
    for (UInt i = 0; i < filter->length; i++)
        VG_(xaprintf)(text, "%llx,", *(const ULong *)&filter->code[i]);
    VG_(addToXA)(text, "");
    VG_(addToXA)(words, &(HChar *){VG_(indexXA)(text, 0)});
}

void filters_add_options(ThreadId tid, XArray *words) { add_options(recorded_thread(tid)->filter, words); }

void filters_take_option(const HChar *value)
{
    UInt length = 0;
    for (const HChar *each = value; *each; each++)
        length += *each == ',';
    Filter *filter = new_filter(inherited, length);
    HChar *end;
    for (UInt i = 0; i < length; i++, value = end + 1)
        *(ULong *)&filter->code[i] = VG_(strtoull16)(value, &end);
    inherited = filter;
}

static void log_oldest_first(ThreadId tid, const Filter *filter)
{
    if (!filter)
        return;
    log_oldest_first(tid, filter->earlier);
    log_filter(tid, filter, 0);
}

void filters_log_inherited(ThreadId tid)
{
    recorded_thread(tid)->filter = inherited;
    log_oldest_first(tid, inherited);
}
