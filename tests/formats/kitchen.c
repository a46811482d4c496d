/* The program behind the sample recordings. It uses no library, so that they hold no other code.
   It reads orders, has two threads and a child work on them, handles a signal, and then crashes. */

enum { READ = 0, WRITE = 1, SIGACTION = 13, PIPE = 22, YIELD = 24, GETPID = 39, FORK = 57 };
enum { EXIT = 60, WAIT = 61, KILL = 62, FUTEX = 202, EXIT_GROUP = 231 };
enum { SIGUSR1 = 10, SA_RESTORER = 0x4000000, THREAD_FLAGS = 0x250f00, COOKS = 2 };

static long kernel(long number, long a, long b, long c, long d)
{
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

void start_thread(long flags, void *stack, void (*body)(long), int *running, long argument);
void leave_handler(void);
__asm__(".text\n"
        ".globl _start\n"
        "_start: xor %ebp, %ebp; call main; mov %eax, %edi; mov $231, %eax; syscall\n"
        "leave_handler: mov $15, %eax; syscall\n"
        "start_thread: mov %rdx, %r9; mov %rcx, %r10; mov $56, %eax; syscall\n"
        "  test %eax, %eax; jz 1f; ret\n"
        "1: xor %ebp, %ebp; mov %r8, %rdi; call *%r9; xor %edi, %edi; mov $60, %eax; syscall\n");

static void say(const char *label, long number)
{
    char line[64];
    int end = 0;
    while (*label)
        line[end++] = *label++;
    long place = 1;
    while (number / place > 9)
        place *= 10;
    for (; place; place /= 10)
        line[end++] = '0' + number / place % 10;
    line[end++] = '\n';
    kernel(WRITE, 1, (long)line, end, 0);
}

static char pantry[256];
static long pantry_used;

void *take_bowl(long size)
{
    pantry_used += 64;
    return size <= 64 ? pantry + pantry_used - 64 : 0;
}

void return_bowl(void *bowl) { (void)bowl; }

long serve(long plates) { return plates; }

static char orders[8];
static long portions[COOKS];
static int bell;

static void cook(long number)
{
    for (int round = 0; round < 3; round++) {
        portions[number] += orders[number] - '0'; /* @cook */
        kernel(YIELD, 0, 0, 0, 0);
    }
}

static void ring(int number)
{
    bell = number; /* @ring */
}

static void run_cooks(void)
{
    static char stacks[COOKS][8192] __attribute__((aligned(16)));
    static int running[COOKS] = {1, 1};
    for (long i = 0; i < COOKS; i++)
        start_thread(THREAD_FLAGS, stacks[i] + sizeof stacks[i], cook, &running[i], i);
    for (long i = 0; i < COOKS; i++)
        while (__atomic_load_n(&running[i], __ATOMIC_ACQUIRE))
            kernel(FUTEX, (long)&running[i], 0, 1, 0);
}

static long ask_child(long total)
{
    int ends[2];
    long doubled = 0;
    kernel(PIPE, (long)ends, 0, 0, 0);
    if (kernel(FORK, 0, 0, 0, 0) == 0) {
        doubled = 2 * total; /* @child */
        kernel(WRITE, ends[1], (long)&doubled, sizeof doubled, 0); /* @reply */
        kernel(EXIT_GROUP, 7, 0, 0, 0);
    }
    kernel(READ, ends[0], (long)&doubled, sizeof doubled, 0);
    kernel(WAIT, -1, 0, 0, 0);
    return doubled;
}

/* Format 1 was recorded with 64-bit arithmetic in place of the processor's 80 bits, so this is 0
   there, and 1 in a native run. */
static long crumb_survives(void)
{
    volatile long double whole = 1, crumb = 0x1p-60L;
    volatile long double sum = whole + crumb;
    return sum != whole;
}

int main(void)
{
    long action[4] = {(long)ring, SA_RESTORER, (long)leave_handler, 0};
    kernel(SIGACTION, SIGUSR1, (long)action, 0, 8);
    kernel(READ, 0, (long)orders, sizeof orders, 0);
    run_cooks();
    long total = portions[0] + portions[1]; /* @total */
    say("total ", total); /* @report */
    kernel(KILL, kernel(GETPID, 0, 0, 0, 0), SIGUSR1, 0, 0);
    while (!__atomic_load_n(&bell, __ATOMIC_ACQUIRE))
        kernel(YIELD, 0, 0, 0, 0);
    long doubled = ask_child(total);
    for (long stirs = 0; orders[2] == '!' && stirs < 9000000; stirs++) /* long enough to snapshot */
        pantry[255]++;
    double share = doubled / 8.0; /* @share */
    long started = __builtin_ia32_rdtsc();
    say("crumb ", crumb_survives());
    long *bowl = take_bowl(sizeof *bowl);
    *bowl = serve(doubled); /* @serve */
    return_bowl(bowl);
    say("served ", *bowl); /* @stale */
    long *plate = bowl; /* @plate */
    if (doubled > 40) /* @guard */
        plate = 0; /* @drop */
    *plate = share + !started; /* @crash */
    say("washed ", *plate);
    return 0;
}
