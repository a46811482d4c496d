#include "sieve/calls.h"

#include "sieve/files.h"
#include "sieve/memory.h"

typedef struct {
    ULong answer;
    ULong used; /* of its data, by shorter reads */
} Progress;

char *calls_output[2];

static Progress *progress; /* of each queue */
static ULong heap_end, heap_most, arena_next;

void calls_init(void)
{
    files_init();
    progress = allocate(PAGE + setup->queue_count * sizeof *progress);
    for (int stream = 0; stream < 2; stream++)
        calls_output[stream] = allocate(setup->most_output);
}

void calls_restart(const Trial *trial)
{
    files_restart(trial);
    clear(progress, setup->queue_count * sizeof *progress);
    heap_end = heap_most = setup->heap_end;
    arena_next = setup->arena;
}

static long put(ULong descriptor, ULong address, ULong size, Sieved *trial)
{
    ULong stream = (unsigned)descriptor - 1;
    if (!memory_can_read(address, size))
        return -EFAULT;
    if (stream < 2) {
        ULong kept = least(size, setup->most_output - trial->sizes[stream]);
        copy(calls_output[stream] + trial->sizes[stream], (void *)address, kept);
        trial->sizes[stream] += kept;
        if (kept < size)
            trial->ending = SIEVED_OUTPUT;
    }
    return size;
}

static long put_parts(const ULong *args, Sieved *trial)
{
    const ULong *parts = (const ULong *)args[1];
    long total = 0;
    if (args[2] > 1024 || !memory_can_read(args[1], 16 * args[2]))
        return -EFAULT;
    for (ULong i = 0; i < args[2]; i++)
        total += put(args[0], parts[2 * i], parts[2 * i + 1], trial);
    return total;
}

static long move_heap_end(ULong wanted)
{
    if (wanted > heap_end && !memory_can_read(heap_end, wanted - heap_end))
        return heap_end;
    ULong stale = least(wanted, heap_most); /* Memory that comes back must be zero again. */
    if (stale > heap_end && memory_open(heap_end, stale - heap_end))
        clear((void *)heap_end, stale - heap_end);
    heap_end = wanted ? wanted : heap_end;
    heap_most = heap_end > heap_most ? heap_end : heap_most;
    return heap_end;
}

static long map_memory(const ULong *args)
{
    if (args[1] >= setup->arena_end - arena_next)
        return -ENOMEM;
    ULong start = arena_next;
    arena_next += (args[1] + PAGE - 1) & -PAGE;
    return start;
}

static long give(const Queue *queue, Progress *done, const ULong *args)
{
    const Answer *answer = (const Answer *)at_place(queue->answers) + done->answer;
    bool is_read = queue->number == __NR_read && answer->size;
    ULong size = is_read ? least(answer->size - done->used, args[2]) : answer->size;
    if (!memory_open(args[answer->argument], size))
        return -EFAULT;
    copy((void *)args[answer->argument], at_place(answer->data + done->used), size);
    if (answer->is_new_file)
        files_create(answer->result);
    done->used += size;
    if (done->used == answer->size)
        *done = (Progress){least(done->answer + 1, queue->count - 1), 0};
    return is_read ? size : answer->result;
}

long calls_answer(ULong number, const ULong *args, Sieved *trial)
{
    const Queue *queues = at_place(setup->queues);
    long result;
    if (files_answer(number, args, &result))
        return result;
    switch (number) {
    case __NR_write:
        return put(args[0], args[1], args[2], trial);
    case __NR_writev:
        return put_parts(args, trial);
    case __NR_brk:
        return move_heap_end(args[0]);
    case __NR_mmap:
        if (args[3] & MAP_ANONYMOUS && !(args[3] & MAP_FIXED))
            return map_memory(args);
        break; /* The image has the files that the run went on to map. */
    case __NR_exit:
    case __NR_exit_group:
        trial->ending = SIEVED_EXIT;
        return trial->code = args[0] & 0xFF;
    case __NR_tgkill:
        trial->ending = SIEVED_SIGNAL;
        return trial->code = args[2] & 0x3F;
    }
    for (ULong i = 0; i < setup->queue_count; i++)
        if (queues[i].number == number &&
            (queues[i].descriptor == ~0ULL || queues[i].descriptor == (unsigned)args[0]))
            return give(&queues[i], &progress[i], args);
    return -ENOSYS;
}
