#include "record/threads.h"

#include "guest.h"
#include "record/descriptors.h"
#include "record/log.h"
#include "stops/step.h"

static RecordedThread **threads;
static UInt started;
static ThreadId being_cloned = VG_INVALID_THREADID;

RecordedThread *recorded_thread(ThreadId tid)
{
    if (!threads[tid])
        threads[tid] = VG_(calloc)("thread", 1, sizeof **threads);
    return threads[tid];
}

UInt recorded_running(void) { return recorded_thread(VG_(get_running_tid)())->number; }

void recorded_thread_log_registers(ThreadId tid, RegisterWords forced)
{
    RecordedThread *thread = recorded_thread(tid);
    log_check(); /* it may be waiting to hash thread->replayed */
    Registers before, after;
    guest_registers(&thread->replayed, &before);
    if (thread->gone)
        thread->replayed = thread->last;
    else
        guest_load(tid, &thread->replayed);
    guest_registers(&thread->replayed, &after);
    thread->disturbed = False;

    ULong mask[2] = {0, 0};
    UInt count = 0;
    for (UInt word = 0; word < REGISTER_WORDS; word++) {
        if (before.word[word] == after.word[word] && !(forced >> word & 1))
            continue;
        mask[word / 64] |= 1ULL << word % 64;
        after.word[count++] = after.word[word];
    }
    RegisterChange change = {mask[0], mask[1]};
    if (count)
        log_write(STREAM_EVENTS, EVENT_REGISTERS, thread->number, &change, sizeof change,
                  after.word, count * sizeof(ULong));
}

void recorded_thread_start(ThreadId tid, ULong system_id)
{
    RecordedThread *thread = recorded_thread(tid);
    log_check();
    *thread = (RecordedThread){.number = ++started, .filter = thread->filter};
    LibVEX_GuestAMD64_initialise(&thread->replayed);
    ThreadStart start = {system_id};
    log_event(EVENT_THREAD_START, thread->number, &start, sizeof start);
    log_note(EVENT_THREAD_START, thread->number, &start, sizeof start);
    recorded_thread_log_registers(tid, 0);
}

void recorded_thread_cloned(ThreadId parent, ULong system_id)
{
    if (being_cloned == VG_INVALID_THREADID)
        return;
    recorded_thread_start(being_cloned, system_id);
    const Syscall *clone = &recorded_thread(parent)->syscall;
    recorded_thread(being_cloned)->descriptors = recorded_thread(parent)->descriptors;
    if (!(clone->arg[0] & VKI_CLONE_FILES))
        descriptors_separate(being_cloned);
    if (clone->arg[0] & VKI_CLONE_CHILD_CLEARTID)
        recorded_thread(being_cloned)->clear_on_exit = clone->arg[3];
    being_cloned = VG_INVALID_THREADID;
}

static void thread_created(ThreadId parent, ThreadId child)
{
    if (parent == VG_INVALID_THREADID)
        return;
    being_cloned = child;
    recorded_thread(child)->filter = recorded_thread(parent)->filter; /* even in an unrecorded process */
}

/* The kernel would do this after the thread is gone, at a moment that we could not log. */
static void clear_thread_id(const RecordedThread *thread)
{
    Int *word = (Int *)thread->clear_on_exit;
    if (guest_accessible((Addr)word, sizeof *word, VKI_PROT_WRITE) < sizeof *word)
        return;
    host_syscall(__NR_set_tid_address, 0, 0, 0, 0);
    *word = 0;
    log_bytes(thread->number, CAUSE_SYSCALL, (Addr)word, word, sizeof *word);
    host_syscall(__NR_futex, (UWord)word, VKI_FUTEX_WAKE, 1, 0);
}

static Bool is_writable(const void *address, SizeT size)
{
    return guest_accessible((Addr)address, size, VKI_PROT_READ | VKI_PROT_WRITE) == size;
}

static void mark_owner_dead(const RecordedThread *thread, UInt *word)
{
    const UInt waiters = 1u << 31, owner_died = 1u << 30;
    if (!is_writable(word, sizeof *word))
        return;
    UInt old = *word; /* a waiter in another process may be changing it */
    do {
        if ((old & ~(waiters | owner_died)) != (UInt)VG_(gettid)())
            return;
    } while (!__atomic_compare_exchange_n(word, &old, (old & waiters) | owner_died, False,
                                          __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    log_bytes(thread->number, CAUSE_SYSCALL, (Addr)word, word, sizeof *word);
    host_syscall(__NR_futex, (UWord)word, VKI_FUTEX_WAKE, 1, 0);
}

/* Likewise for the robust mutexes that the thread still holds. */
static void release_robust_mutexes(const RecordedThread *thread)
{
    enum { KERNEL_LIST_LIMIT = 2048, PRIORITY_INHERITING = 1 };
    struct vki_robust_list_head *head = NULL;
    SizeT size;
    host_syscall(__NR_get_robust_list, 0, (UWord)&head, (UWord)&size, 0);
    if (!is_writable(head, sizeof *head))
        return;
    const struct vki_robust_list *entry = &head->list;
    for (Int i = 0; i < KERNEL_LIST_LIMIT; i++) {
        entry = (const void *)((Addr)entry->next & ~(Addr)PRIORITY_INHERITING);
        if (entry == &head->list || !is_writable(entry, sizeof *entry))
            break;
        mark_owner_dead(thread, (UInt *)((Addr)entry + head->futex_offset));
    }
    host_syscall(__NR_set_robust_list, 0, sizeof *head, 0, 0);
}

static void thread_ending(ThreadId tid)
{
    if (tid == being_cloned) { /* the clone failed */
        being_cloned = VG_INVALID_THREADID;
        return;
    }
    /* Threads that end with the process stay, to be looked at. */
    RecordedThread *thread = recorded_thread(tid);
    if (!log_is_open() || thread->syscall.number != __NR_exit || VG_(count_living_threads)() == 1) {
        guest_load(tid, &thread->last);
        thread->gone = True;
        return;
    }
    release_robust_mutexes(thread);
    clear_thread_id(thread);
    log_event(EVENT_THREAD_EXIT, thread->number, NULL, 0);
    log_note(EVENT_THREAD_EXIT, thread->number, NULL, 0);
    step_thread_exited(thread->number);

    /* A replay always needs a thread to stand on. The others may all be blocked. */
    for (ThreadId other = 1; other < VG_N_THREADS && guest_thread == thread->number; other++)
        if (other != tid && threads[other] && threads[other]->number &&
            threads[other]->syscall.number != __NR_exit) {
            guest_thread = threads[other]->number;
            log_event(EVENT_SWITCH, guest_thread, NULL, 0);
        }
    log_commit();
}

void recorded_threads_init(void)
{
    threads = VG_(calloc)("threads", VG_N_THREADS, sizeof *threads);
    VG_(track_pre_thread_ll_create)(thread_created);
    VG_(track_pre_thread_ll_exit)(thread_ending);
}
