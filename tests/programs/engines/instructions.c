/* Runs pieces of machine code from seeded states, and prints what each left behind.

   Usage: instructions FILE ROUNDS [PIECE]. FILE comes from tests/engines/instructions.py. A line has
   a hash of each part of the state over all rounds. With PIECE, it prints that one's states whole. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DATA = 0x10000000, CODE = 0x10010000, DATA_WORDS = 32, STACK_POINTER = 4 };

typedef struct {
    uint32_t size; /* with this header and padding */
    uint32_t defined_flags;
    char code[];
} Piece;

typedef struct {
    uint16_t control, status, tags, opcode;
    uint64_t pointers[2];
    uint32_t mxcsr, mxcsr_mask;
    uint64_t stack[8][2];
    uint64_t low_halves[32];
    uint64_t unused[12];
    uint64_t high_halves[32]; /* at 512 */
    uint64_t general[16];     /* at 768 */
    uint64_t flags;           /* at 896 */
} __attribute__((aligned(64))) State;

State state;
const void *target;
void run_target(void);

#define FOR_GENERAL(action) \
    ".set n, 0\n.irp r, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n" \
    ".if n != 4\n" action "\n.endif\n.set n, n+1\n.endr\n"
#define FOR_VECTORS(action) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" action "\n.endr\n"

__asm__(".text\nrun_target:\n"
        ".irp r, rbx,rbp,r12,r13,r14,r15\npush %\\r\n.endr\n"
        "fxrstor64 state(%rip)\n"
        FOR_VECTORS("vinsertf128 $1, state+512+16*\\n(%rip), %ymm\\n, %ymm\\n")
        "push state+896(%rip)\npopf\n"
        FOR_GENERAL("mov state+768+8*n(%rip), %\\r")
        "call *target(%rip)\n"
        FOR_GENERAL("mov %\\r, state+768+8*n(%rip)")
        "pushf\npop state+896(%rip)\ncld\n"
        FOR_VECTORS("vextractf128 $1, %ymm\\n, state+512+16*\\n(%rip)")
        "fxsave64 state(%rip)\nfninit\nvzeroupper\n"
        ".irp r, r15,r14,r13,r12,rbp,rbx\npop %\\r\n.endr\n"
        "ret");

static uint64_t seed;

static uint64_t random_word(void)
{
    seed += 0x9e3779b97f4a7c15;
    uint64_t word = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

/* Often a zero, a denormal, an infinity, a NaN or a number that an integer can hold. */
static uint64_t random_exponent(int bits)
{
    uint64_t choice = random_word(), largest = (1 << bits) - 1, spread = choice >> 8;
    switch (choice % 8) {
    case 0: return 0;
    case 1: return largest;
    case 2: return spread & 1 ? 1 + spread % 4 : largest - 1 - spread % 4;
    case 3: return spread & largest;
    default: return largest / 2 - 3 + spread % (choice & 4 && choice & 1 ? 70 : 12);
    }
}

static uint64_t random_fraction(void)
{
    uint64_t choice = random_word();
    return choice % 4 == 0 ? 0 : random_word() << (choice % 4 == 1 ? choice >> 58 : 0);
}

static uint64_t random_float(int size, int exponent_bits)
{
    uint64_t head = (random_word() & 1) << exponent_bits | random_exponent(exponent_bits);
    return head << (size - 1 - exponent_bits) | random_fraction() >> (64 - size + 1 + exponent_bits);
}

static uint64_t random_integer(void)
{
    uint64_t choice = random_word(), shift = choice >> 58;
    switch (choice % 8) {
    case 0: return 0;
    case 1: return (1ULL << (shift | 7)) - (choice >> 8 & 1);
    case 2: return random_word() >> shift;
    case 3: return -(random_word() >> shift);
    case 4: return random_word() << shift;
    default: return random_word();
    }
}

static void fill(uint64_t *words, int count, int kind)
{
    for (int i = 0; i < count; i++) {
        if (kind == 0) {
            words[i] = random_float(64, 11);
        } else if (kind == 1) {
            words[i] = random_float(32, 8) << 32;
            words[i] |= random_float(32, 8);
        } else {
            words[i] = random_integer();
        }
    }
}

typedef struct {
    State state;
    uint64_t data[DATA_WORDS];
} Start;

static void choose_start(Start *start, int round)
{
    State *s = &start->state;
    memset(start, 0, sizeof *start);
    uint64_t choice = random_word(), unmasked = round % 8 == 7 ? 1 << (choice >> 40) % 6 : 0;
    s->mxcsr = (0x1f80 | (round % 2 ? choice & 0xe040 : 0)) & ~(unmasked << 7);
    s->control = (round % 2 ? 0x27f | (choice & 0xd00) : 0x37f) & ~unmasked;
    s->status = choice >> 16 & 0x7f00;
    s->tags = round % 4 == 3 ? choice >> 32 & 0xff : 0xff & ~(1 << ((s->status >> 11) + 7) % 8);
    for (int i = 0; i < 8; i++) {
        uint64_t exponent = random_exponent(15), integer_bit = exponent || random_word() % 8 == 0;
        s->stack[i][0] = round % 3 == 2 ? random_integer() : integer_bit << 63 | random_fraction() >> 1;
        s->stack[i][1] = exponent | (random_word() & 0x8000);
    }
    fill(s->low_halves, 32, round % 3);
    fill(s->high_halves, 32, round % 3);
    fill(start->data, DATA_WORDS, round % 3);
    fill(s->general, 16, 2);
    s->general[STACK_POINTER] = 0;
    s->flags = random_word() & 0xcd5;
}

static sigjmp_buf escape;
static uint64_t fault[2];

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    fault[0] = number;
    fault[1] = number == SIGFPE ? info->si_code : 0;
    siglongjmp(escape, 1);
}

static void run(const Piece *piece, const Start *start)
{
    state = start->state;
    memcpy((void *)DATA, start->data, sizeof start->data);
    target = piece->code;
    fault[0] = fault[1] = 0;
    if (sigsetjmp(escape, 0) == 0) {
        run_target();
    } else {
        __asm__ volatile("cld");
        state = start->state;
        memcpy((void *)DATA, start->data, sizeof start->data);
    }
    state.flags &= piece->defined_flags;
    state.opcode = state.mxcsr_mask = state.pointers[0] = state.pointers[1] = 0;
}

static const struct {
    const char *name;
    const void *start;
    int words;
} parts[] = {
    {"signal", fault, 2},          {"general", state.general, 16}, {"flags", &state.flags, 1},
    {"x87-words", &state, 1},      {"x87", state.stack, 16},       {"mxcsr", &state.mxcsr, 1},
    {"xmm", state.low_halves, 32}, {"ymm", state.high_halves, 32}, {"memory", (void *)DATA, DATA_WORDS},
};
enum { PARTS = sizeof parts / sizeof *parts };

static void print_state(const char *when, int round)
{
    for (int part = 0; part < PARTS; part++) {
        printf("%d %s %s", round, when, parts[part].name);
        for (int i = 0; i < parts[part].words; i++)
            printf(" %lx", ((const uint64_t *)parts[part].start)[i]);
        printf("\n");
    }
}

static void try_piece(const Piece *piece, const Start *starts, int rounds, int in_full)
{
    uint64_t hashes[PARTS] = {0};
    for (int round = 0; round < rounds; round++) {
        if (in_full) {
            state = starts[round].state;
            memcpy((void *)DATA, starts[round].data, sizeof starts->data);
            print_state("before", round);
        }
        run(piece, &starts[round]);
        if (in_full)
            print_state("after", round);
        for (int part = 0; part < PARTS; part++)
            for (int i = 0; i < parts[part].words; i++) {
                uint64_t word = (hashes[part] ^ ((const uint64_t *)parts[part].start)[i]) * 0x9e3779b97f4a7c15;
                hashes[part] = word ^ word >> 32;
            }
    }
    for (int part = 0; part < PARTS; part++)
        printf("%s=%x%c", parts[part].name, (uint32_t)hashes[part], part + 1 < PARTS ? ' ' : '\n');
}

int main(int argc, char **argv)
{
    int file = open(argv[1], O_RDONLY), rounds = atoi(argv[2]), only = argc > 3 ? atoi(argv[3]) : -1;
    off_t size = lseek(file, 0, SEEK_END);
    mmap((void *)DATA, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    const char *code = mmap((void *)CODE, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER};
    for (const int *each = (const int[]){SIGFPE, SIGSEGV, SIGILL, SIGBUS, 0}; *each; each++)
        sigaction(*each, &action, NULL);

    Start *starts = aligned_alloc(64, rounds * sizeof *starts);
    for (int round = 0; round < rounds; round++)
        choose_start(&starts[round], round);
    int number = 0;
    for (const char *at = code; at < code + size; at += ((const Piece *)at)->size, number++)
        if (only < 0 || only == number)
            try_piece((const Piece *)at, starts, rounds, only >= 0);
}
