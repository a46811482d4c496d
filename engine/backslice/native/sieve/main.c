/* The sieve lives in its signal handler, and returns from that to run a trial. Whatever a trial does
   beyond computing raises a signal: a system call, a first write to a page, a fault, a timer's tick. */
#include <asm/prctl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/resource.h>
#include <linux/seccomp.h>

#include <asm/sigcontext.h>
#include <asm/siginfo.h>
#include <asm/signal.h>
#include <asm/ucontext.h>

#include "sieve/calls.h"
#include "sieve/memory.h"

enum { SOCKET = 0, IMAGE = 1, HANDLER_STACK = 1 << 17, WRITE_FAULT = 2 };
enum { TRAPS_PER_TICK = 64, FREE_TRAPS = 1024 };
enum { FLOATS = 416, VECTOR_HALVES = 256, X87_SSE_AVX = 7 };

typedef struct {
    ULong kind;
    ULong size;
} Header;

const Setup *setup;
extern const char __executable_start[], _end[];

static Trial batch[MOST_BATCH];
static const Trial *trial = batch, *batch_end = batch;
static Sieved sieved;
static ULong arrivals;
static Header *reply;
static bool has_run[MOST_WATCHED];

static void transfer(long call, void *data, ULong size)
{
    for (long done; size; data = (char *)data + done, size -= done)
        done = required(system_call(call, SOCKET, (ULong)data, size) - 1) + 1;
}

static void add_to_reply(const void *data, ULong size)
{
    copy((char *)(reply + 1) + reply->size, data, size);
    reply->size += size;
}

static void take_batch(void)
{
    Header request;
    transfer(__NR_write, reply, sizeof *reply + reply->size);
    reply->size = 0;
    transfer(__NR_read, &request, sizeof request);
    transfer(__NR_read, batch, least(request.size, sizeof batch));
    trial = batch;
    batch_end = batch + request.size / sizeof *batch;
}

static void set_code(bool is_altered)
{
    for (int i = 0; i < MOST_PATCHES && trial->sizes[i]; i++) {
        const char *code = (const char *)trial->code + i * PATCH_BYTES;
        memory_patch(trial->addresses[i], is_altered ? code : NULL, trial->sizes[i]);
    }
    if (trial->trap)
        memory_patch(trial->trap, is_altered ? "\xcc" : NULL, 1);
    const ULong *watched = at_place(trial->watched);
    for (ULong i = 0; i < trial->watched_count; i++)
        memory_patch(watched[i], is_altered ? "\xcc" : NULL, 1);
}

static void start_trial(struct sigcontext *context)
{
    if (trial == batch_end)
        take_batch();
    clear(&sieved, sizeof sieved);
    arrivals = 0;
    memory_most_new_pages = trial->pages;
    calls_restart(trial);
    clear(has_run, trial->watched_count);
    if (trial->watched_count > 1)
        memory_unlock_code();
    set_code(true);
    copy(context, setup->registers, sizeof setup->registers);
    struct _xstate *floats = (struct _xstate *)context->fpstate;
    copy(floats, at_place(setup->floats), FLOATS);
    copy(&floats->ymmh, at_place(setup->floats + sizeof floats->fpstate), VECTOR_HALVES);
    floats->xstate_hdr.xfeatures = X87_SSE_AVX;
}

static void end_trial(ULong pc)
{
    sieved.pc = pc;
    sieved.watched_count = trial->watched_count;
    sieved.pages = memory_new_pages;
    if (memory_new_pages > memory_most_new_pages)
        sieved.ending = SIEVED_MEMORY;
    add_to_reply(&sieved, sizeof sieved);
    for (int stream = 0; stream < 2; stream++)
        add_to_reply(calls_output[stream], sieved.sizes[stream]);
    add_to_reply(has_run, trial->watched_count);
    set_code(false);
    memory_restore();
    trial++;
}

static ULong redirected(void)
{
    if (++arrivals <= trial->skip)
        return trial->passed;
    if (arrivals - trial->skip == trial->count)
        memory_patch(trial->trap, NULL, 1);
    return trial->altered;
}

static bool note_watched(ULong address)
{
    const ULong *watched = at_place(trial->watched);
    ULong low = 0;
    for (ULong high = trial->watched_count; low < high;) {
        ULong middle = (low + high) / 2;
        if (watched[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == trial->watched_count || watched[low] != address || has_run[low])
        return false;
    memory_patch(address, NULL, 1);
    arrivals++;
    return has_run[low] = true;
}

static bool is_first_write(const siginfo_t *info, const struct sigcontext *context)
{
    ULong before = memory_new_pages;
    return context->err & WRITE_FAULT && memory_open((ULong)info->si_addr, 1) &&
           memory_new_pages > before;
}

/* Ticks that pass while the process waits for the processor arrive as one, so load ends no trial. */
static void on_signal(int signal, siginfo_t *info, struct ucontext *whole)
{
    struct sigcontext *context = &whole->uc_mcontext;
    if (trial == batch_end) {
        start_trial(context);
        return;
    }
    if (signal == SIGALRM) {
        ULong traps = least(arrivals, trial->skip + trial->watched_count + FREE_TRAPS);
        if (++sieved.ticks > trial->ticks + memory_new_pages / 8 + traps / TRAPS_PER_TICK)
            sieved.ending = SIEVED_ENDLESS;
    } else if (signal == SIGSYS) {
        ULong args[] = {context->rdi, context->rsi, context->rdx,
                        context->r10, context->r8,  context->r9};
        context->rax = calls_answer(info->si_syscall, args, &sieved);
    } else if (signal == SIGTRAP && context->rip == trial->trap + 1) {
        context->rip = redirected();
    } else if (signal == SIGTRAP && note_watched(context->rip - 1)) {
        context->rip--;
    } else if (signal != SIGSEGV || !is_first_write(info, context)) {
        sieved.ending = SIEVED_SIGNAL;
        sieved.code = signal;
    }
    if (sieved.ending) {
        end_trial(context->rip);
        start_trial(context);
    }
}

void return_from_handler(void);
__asm__(".text\nreturn_from_handler: mov $15, %eax\nsyscall");

static void catch_signals(void)
{
    static const int caught[] = {SIGALRM, SIGSYS, SIGTRAP, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    stack_t stack = {allocate(HANDLER_STACK), 0, HANDLER_STACK};
    ULong action[] = {(ULong)on_signal, SA_SIGINFO | SA_ONSTACK | SA_RESTORER,
                      (ULong)return_from_handler, ~0ULL};
    ULong none = 0;
    required(system_call(__NR_sigaltstack, (ULong)&stack, 0, 0));
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++)
        required(system_call6(__NR_rt_sigaction, caught[i], (ULong)action, 0, sizeof none, 0, 0));
    required(system_call6(__NR_rt_sigprocmask, SIG_SETMASK, (ULong)&none, 0, sizeof none, 0, 0));
}

/* The kernel takes only the sieve's own calls, and none with which a stray jump could do harm. */
static void confine(void)
{
#define LOAD(field, plus) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + plus)
#define TRAP BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)
#define NEED(test, value, holds) BPF_JUMP(BPF_JMP | test | BPF_K, value, holds, !holds), TRAP
#define ALLOW(number) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
    static struct sock_filter rules[] = {
        LOAD(instruction_pointer, 0), NEED(BPF_JGE, 0, 1), NEED(BPF_JGE, 0, 0),
        LOAD(instruction_pointer, 4), NEED(BPF_JEQ, 0, 1),
        LOAD(arch, 0), NEED(BPF_JEQ, AUDIT_ARCH_X86_64, 1),
        LOAD(nr, 0), ALLOW(__NR_rt_sigreturn), ALLOW(__NR_mprotect), ALLOW(__NR_read),
        ALLOW(__NR_write), ALLOW(__NR_setitimer), ALLOW(__NR_exit_group), TRAP};
    rules[1].k = (ULong)__executable_start;
    rules[3].k = (ULong)_end;
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    static const struct rlimit none;
    required(system_call(__NR_setrlimit, RLIMIT_CORE, (ULong)&none, 0));
    required(system_call(__NR_prctl, PR_SET_NO_NEW_PRIVS, 1, 0));
    required(system_call(__NR_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (ULong)&filter));
}

void _start(void);

__attribute__((force_align_arg_pointer)) void _start(void)
{
    ULong ticks[] = {0, TICK_MICROSECONDS, 0, TICK_MICROSECONDS};
    ULong size = required(system_call(__NR_lseek, IMAGE, 0, FROM_END));
    setup = (const Setup *)required(system_call6(__NR_mmap, 0, size, PROT_READ, MAP_PRIVATE, IMAGE, 0));
    memory_map(IMAGE);
    system_call(__NR_close, IMAGE, 0, 0);
    reply = allocate(sizeof *reply + MOST_BATCH * (sizeof sieved + 2 * setup->most_output + MOST_WATCHED));
    calls_init();
    catch_signals();
    required(system_call(__NR_arch_prctl, ARCH_SET_FS, setup->fs_base, 0));
    confine();
    required(system_call(__NR_setitimer, 0, (ULong)ticks, 0));
    for (;;) { /* The first tick starts the first trial. */
    }
}
