/* Installs generated seccomp filters, each for one value of an argument, and prints their answers. */
#include "filters.h"

enum { FILTERS = 40, LENGTH = 40 };
char salt;

#define PICK(...) ((const unsigned[]){__VA_ARGS__})[rand() % (sizeof((const unsigned[]){__VA_ARGS__}) / sizeof(unsigned))]

static struct sock_filter draw(int room)
{
    unsigned constant = PICK(rand() % 4, rand(), -rand());
    switch (rand() % 10) {
    case 0:
        return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, PICK(0, 4, 24 + 4 * (rand() % 10)));
    case 1:
        return (struct sock_filter)BPF_STMT(PICK(BPF_ST, BPF_STX, BPF_LD | BPF_MEM, BPF_LDX | BPF_MEM), PICK(0, 15));
    case 2:
        return (struct sock_filter)BPF_STMT(PICK(BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA, BPF_LDX | BPF_LEN,
                                                 BPF_LDX | BPF_IMM, BPF_ALU | BPF_NEG), constant);
    case 3:
        return (struct sock_filter)BPF_JUMP(BPF_JMP | PICK(BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET) | PICK(BPF_K, BPF_X),
                                            constant, rand() % room, rand() % room);
    case 4:
        return (struct sock_filter)BPF_STMT(PICK(BPF_JMP | BPF_JA, BPF_ALU | BPF_DIV, BPF_ALU | BPF_LSH, BPF_ALU | BPF_RSH),
                                            1 + rand() % (room - 1));
    default:
        return (struct sock_filter)BPF_STMT(
            BPF_ALU | PICK(BPF_ADD, BPF_SUB, BPF_MUL, BPF_XOR, BPF_OR, BPF_AND | BPF_X, BPF_LSH | BPF_X, BPF_RSH | BPF_X) |
                PICK(BPF_K, BPF_X), constant);
    }
}

static void install_generated(int which)
{
    struct sock_filter code[LENGTH + 20] = {
        LOAD(nr), UNLESS_EQUAL_SKIP(SYS_getppid, 2), LOAD(args[0]), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, which, 1, 0),
        RETURN(SECCOMP_RET_ALLOW), LOAD(args[1]), BPF_STMT(BPF_ST, 0), BPF_STMT(BPF_MISC | BPF_TAX, 0),
        LOAD(args[2]), BPF_STMT(BPF_ST, 15)};
    struct sock_filter ending[] = {
        BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0), BPF_STMT(BPF_ALU | BPF_MUL | BPF_K, 2654435761u),
        BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, 21), BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO | 0x800),
        BPF_STMT(BPF_RET | BPF_A, 0)};
    int length = 10;
    while (length < LENGTH)
        code[length++] = draw(4);
    for (int i = 0; i < 4; i++) /* for the last jumps to land on */
        code[length++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, 1);
    memcpy(code + length, ending, sizeof ending);
    CHECK(install(code, length + 5, 0) == 0);
}

int main(int argc, char **argv)
{
    salt = argc > 1;
    for (int which = 0; which < FILTERS; which++)
        install_generated(which);
    srand(salt + 5);
    for (int which = 0; which < FILTERS; which++) {
        int errors[3];
        for (int i = 0; i < 3; i++)
            errors[i] = ERROR_OF(syscall(SYS_getppid, which, rand() >> 10 * i, rand(), (long)rand() << 20, -1L, 0L));
        say("%d %d %d", errors[0], errors[1], errors[2]);
    }
}
