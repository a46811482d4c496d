#include "shared/calls.h"

#include "clock.h"
#include "guest.h"
#include "shared/guards.h"
#include "shared/mirror.h"
#include "shared/regions.h"

enum {
    /* Comparing a page costs about as much as a system call, or as this many instructions. */
    INSTRUCTIONS_PER_PAGE = 20000,
    MOST_PAGES_COMPARED = 2048,
    ADVICE_POPULATE_READ = 22,
    ADVICE_POPULATE_WRITE = 23,
    SYS_MLOCK2 = 325,
};

typedef struct {
    Bool uses_region; /* in its present system call */
    const struct vki_robust_list_head *robust_mutexes;
} Caller;

static Caller *callers;
static ThreadId caller_limit;

static Caller *caller(ThreadId tid)
{
    if (!callers)
        callers = VG_(calloc)("callers", VG_N_THREADS, sizeof *callers);
    caller_limit = max_of(caller_limit, tid + 1);
    return &callers[tid];
}

static void open_for_call(ThreadId tid, Addr address, SizeT size)
{
    if (!region_within(address, address + min_of(size, ~address)).kind)
        return;
    guards_open(address, size);
    caller(tid)->uses_region = True;
}

/* A private page is logged before the kernel can write to it, while it still is the file's. */
void shared_will_use(ThreadId tid, Addr address, SizeT size)
{
    open_for_call(tid, address, size);
    FOR_REGIONS(part, address, address + min_of(size, ~address))
        if (part.kind == REGION_PRIVATE_FILE)
            mirror_update(part.start, part.end - part.start);
}

static Addr end_of_range(const Syscall *call) { return call->arg[0] + VG_PGROUNDUP(call->arg[1]); }

void shared_before_syscall(ThreadId tid, const Syscall *call)
{
    switch (call->number) {
    case __NR_set_robust_list:
        caller(tid)->robust_mutexes = (const void *)call->arg[0];
        break;
    case __NR_mremap:
        if (region_kind(call->arg[0]) && VG_IS_PAGE_ALIGNED(call->arg[0]))
            guards_join(call->arg[0], end_of_range(call));
        break;
    case __NR_madvise:
        if (call->arg[2] == ADVICE_POPULATE_READ || call->arg[2] == ADVICE_POPULATE_WRITE)
            open_for_call(tid, call->arg[0], call->arg[1]);
        break;
    case __NR_mlock:
    case SYS_MLOCK2:
        open_for_call(tid, call->arg[0], call->arg[1]);
        break;
    case __NR_mmap: case __NR_munmap: case __NR_mprotect: case __NR_msync:
        break;
    default: /* The core does not know all that a call uses. */
        for (Int i = 0; i < 6 && regions_exist(); i++)
            if (region_kind(call->arg[i]))
                open_for_call(tid, call->arg[i], VKI_PAGE_SIZE);
    }
}

/* The debugger stops before a load, so it should already have what the load will find. The pages
   that may be compared are earned by running, so that a busy program is not held up. */
static void compare_pages(void)
{
    static SizeT allowance = MOST_PAGES_COMPARED;
    static ULong earned_until;
    ULong earned = (clock_now - earned_until) / INSTRUCTIONS_PER_PAGE;
    earned_until += earned * INSTRUCTIONS_PER_PAGE;
    allowance = min_of(allowance + earned + 1, MOST_PAGES_COMPARED);
    allowance -= mirror_update_recent(allowance);
}

void shared_after_syscall(const Syscall *call)
{
    if (!regions_exist())
        return;
    if (call->number == __NR_mremap && region_kind(call->arg[0]) && VG_IS_PAGE_ALIGNED(call->arg[0]))
        guards_place(call->arg[0], end_of_range(call));
    compare_pages();
}

/* If the process is killed, the kernel must be able to mark such a mutex for the others. */
static Bool holds_robust_mutex(const Caller *thread)
{
    const struct vki_robust_list_head *head = thread->robust_mutexes;
    return guest_accessible((Addr)head, sizeof *head, VKI_PROT_READ) == sizeof *head &&
           (region_kind((Addr)head) || head->list.next != &head->list || head->list_op_pending);
}

void shared_starting(ThreadId tid)
{
    if (!guards_are_open())
        return;
    caller(tid)->uses_region = False;
    if (clock_now < guards_close_at)
        return;
    Bool is_needed = False;
    for (ThreadId each = 1; each < caller_limit && !is_needed; each++)
        is_needed = VG_(is_valid_tid)(each) &&
                    (callers[each].uses_region || holds_robust_mutex(&callers[each]));
    guards_close(!is_needed);
}
