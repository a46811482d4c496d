/* Walks the events of a trace: system calls, mappings, signals and threads. */
#include "slicing/graph.h"

static const TracedEvent *current;

static void blame(Context *context, Demand demand, Watcher *watchers)
{
    context->blame = demand_merge(context->blame, demand);
    watchers_move(watchers, register_key(context->number, 8 * REG_RIP));
    context->blame_watchers =
        watchers_take(register_key(context->number, 8 * REG_RIP), CELL, context->blame_watchers);
}

static Bool is_allocator_or_loader(const Frame *frame)
{
    return frame->summarised || frame->site->code_class == CODE_SUMMARISED;
}

static UInt end_for(const TracedEvent *event)
{
    if (walker.interval.muted)
        return END_MUTED;
    if (event->kind == EVENT_MEMORY && event->word[2] == CAUSE_SKIPPED_CODE)
        return END_MUTED;
    if (event->kind == EVENT_MAP && event->word[2] == END_DISCARDED &&
        is_allocator_or_loader(context_of(event->thread)->frame))
        return END_FRESH_MEMORY;
    if (event->kind == EVENT_MAP)
        return event->word[2];
    return event->word[2] == CAUSE_SYSCALL  ? END_SYSCALL
           : event->word[2] == CAUSE_SIGNAL ? END_SIGNAL
           : event->word[2] == CAUSE_SHARED ? END_SHARED
                                            : END_FILE;
}

static void supplied(Addr start, Addr end, Demand demand)
{
    UInt why = end_for(current);
    Bool is_input = why == END_SYSCALL || why == END_FILE;
    Bool has_writer = is_input || why == END_DISCARDED;
    if (demand & WATCHED && graph_is_wanted() && is_input)
        graph_note_readers(start, end);
    Watcher *watchers = demand & WATCHED ? watchers_take(start, end - start, NULL) : NULL;
    Context *running = walker.context;
    if (has_writer) {
        walker.context = current->thread ? context_of(current->thread) : running;
        blame(walker.context, demand, watchers);
        if (is_input)
            note_input(walker.context->thread, start, end, demand);
    } else {
        watchers_resolve(watchers, 0);
    }
    if (walker.rules.flags & WALK_CHAIN && !walker.state.end)
        chain_end(why, has_writer ? &(Operand){.size = min_of(end - start, CELL)} : NULL, start);
    walker.context = running;
}

static void moved(Addr start, Addr end, Demand demand)
{
    Addr shift = current->word[0] - current->word[1];
    for (Addr at = start; at < end; at += CELL)
        memory_want(at + shift, min_of(CELL, end - at), cell_of(demand, min_of(CELL, end - at)));
}

static void move_registers(Context *to, Context *from)
{
    for (UInt place = 0; place < PLACE_COUNT; place += CELL) {
        lanes_want(to->registers + place, lanes_take(from->registers + place, CELL));
        watchers_move(watchers_take(register_key(from->number, place), CELL, NULL),
                      register_key(to->number, place));
    }
}

/* `to` has set going whatever `from` was doing. */
static void pass_blame(Context *to, Context *from)
{
    Watcher *watchers = from->blame_watchers;
    Demand waited = take_all_waiting(from, &watchers);
    blame(to, demand_merge(waited, from->blame), watchers);
}

static void thread_started(Context *child, Context *parent)
{
    Demand result = cell_demand(lanes_take(child->registers + PLACE_RAX, CELL));
    blame(parent, result, NULL);
    move_registers(parent, child);
    pass_blame(parent, child);
    context_replace(child->thread, NULL);
    context_discard(child);
}

static void handler_started(Context *handler, Long code, ULong number)
{
    static const UShort arguments[] = {PLACE_RDI, PLACE_RSI, PLACE_RDX, PLACE_RAX};
    for (UInt i = 0; i < sizeof arguments / sizeof *arguments; i++)
        if (!cell_is_dead(lanes_take(handler->registers + arguments[i], CELL)) &&
            walker.rules.flags & WALK_CHAIN)
            chain_end(END_SIGNAL, NULL, 0);
    /* A handler that left by `siglongjmp` has no record of what it interrupted. */
    Context *resumed = handler->interrupted ? handler->interrupted : context_new(handler->thread);
    move_registers(resumed, handler);
    Bool is_fault = code > 0 && (number == VKI_SIGSEGV || number == VKI_SIGBUS ||
                                 number == VKI_SIGFPE || number == VKI_SIGILL);
    if (is_fault || code == VKI_SI_TKILL || code == VKI_SI_USER)
        pass_blame(resumed, handler);
    context_replace(handler->thread, resumed);
    context_discard(handler);
}

static void system_call_made(Context *context, ULong number)
{
    context->syscall = number;
    if (number != __NR_rt_sigreturn)
        return;
    Context *handler = context_new(context->thread);
    handler->interrupted = context;
    context_replace(context->thread, handler);
}

void walk_event(const TracedEvent *event)
{
    current = event;
    walker.clock = event->clock;
    switch (event->kind) {
    case EVENT_SWITCH:
        walker.context = context_of(event->word[0]);
        break;
    case EVENT_THREAD_START:
        if (event->word[0] != event->thread)
            thread_started(context_of(event->thread), context_of(event->word[0]));
        break;
    case EVENT_MEMORY:
    case EVENT_MAP:
        memory_take_range(event->word[0], event->word[1], supplied);
        break;
    case EVENT_MOVE:
        memory_take_range(event->word[1], event->word[2], moved);
        break;
    case EVENT_SIGNAL:
        handler_started(context_of(event->thread), event->word[1], event->word[0]);
        break;
    case EVENT_SYSCALL:
        system_call_made(context_of(event->thread), event->word[0]);
        break;
    default:
        break;
    }
}

static UInt argument_count(ULong number)
{
    switch (number) {
    case __NR_getpid: case __NR_getppid: case __NR_gettid: case __NR_getuid: case __NR_geteuid:
    case __NR_getgid: case __NR_getegid: case __NR_fork: case __NR_vfork: case __NR_pause:
    case __NR_sched_yield: case __NR_rt_sigreturn:
        return 0;
    case __NR_close: case __NR_brk: case __NR_dup: case __NR_pipe: case __NR_time: case __NR_uname:
    case __NR_unlink: case __NR_chdir: case __NR_alarm: case __NR_exit: case __NR_exit_group:
    case __NR_sysinfo: case __NR_times:
        return 1;
    case __NR_stat: case __NR_fstat: case __NR_lstat: case __NR_munmap: case __NR_access:
    case __NR_dup2: case __NR_pipe2: case __NR_kill: case __NR_getcwd: case __NR_rename:
    case __NR_mkdir: case __NR_listen: case __NR_nanosleep: case __NR_gettimeofday:
    case __NR_clock_gettime: case __NR_getrusage: case __NR_getrlimit: case __NR_ftruncate:
        return 2;
    case __NR_pread64: case __NR_pwrite64: case __NR_preadv: case __NR_pwritev: case __NR_wait4:
    case __NR_newfstatat: case __NR_recvfrom: case __NR_sendto: case __NR_mremap:
    case __NR_readlinkat: case __NR_accept4: case __NR_epoll_wait: case __NR_socketpair:
        return 4;
    case __NR_mmap:
        return 6;
    default:
        return 3;
    }
}

void want_syscall_arguments(Demand demand)
{
    static const UShort places[] = {PLACE_RDI, PLACE_RSI, PLACE_RDX, 8 * 10, PLACE_R8, 8 * 9};
    Context *context = walker.context;
    for (UInt i = 0; i < argument_count(context->syscall); i++)
        lanes_want(context->registers + places[i], cell_of(demand, CELL));
}
