/* Runs the classic BPF of a seccomp filter, which the kernel has found valid. Branches have a
   copy of this in sandbox/kernel/bpf.py. */
#ifndef BACKSLICE_SECCOMP_BPF_H
#define BACKSLICE_SECCOMP_BPF_H

#include "core.h"

/* Linux's struct sock_filter. */
typedef struct {
    UShort code;
    UChar if_true, if_false;
    UInt constant;
} BpfInstruction;

/* Linux's struct seccomp_data. */
typedef struct {
    UInt number, architecture;
    ULong pc, arg[6];
} BpfInput;

enum BpfClass { BPF_LOAD, BPF_LOAD_INDEX, BPF_STORE, BPF_STORE_INDEX, BPF_COMPUTE, BPF_JUMP, BPF_RETURN, BPF_COPY };
enum BpfSource { BPF_CONSTANT = 0, BPF_INPUT = 0x20, BPF_SCRATCH = 0x60, BPF_INPUT_SIZE = 0x80 };
enum BpfTest { BPF_ALWAYS = 0, BPF_EQUAL = 0x10, BPF_ABOVE = 0x20, BPF_AT_LEAST = 0x30, BPF_ANY_BIT = 0x40 };

UInt bpf_run(const BpfInstruction *program, const BpfInput *input);

#endif
