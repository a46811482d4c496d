/* System calls that a recording does not leave to the core, because the core lacks them, or does
   them otherwise than Linux. An override may do a call itself, or correct the core's handling. */
#ifndef BACKSLICE_OVERRIDES_H
#define BACKSLICE_OVERRIDES_H

#include "core.h"

/* These two are laid out as the core's SyscallArgs and SyscallStatus. */
typedef struct {
    UWord number;
    UWord arg[8];
} CallArguments;

typedef struct {
    enum { CALL_COMPLETE = 1, CALL_FOR_KERNEL } stage;
    SysRes result;
} CallStatus;

enum CallFlags {
    CALL_MAY_BLOCK = 1 << 1,
    CALL_AFTER_FAILURE = 1 << 2, /* `after` runs when it fails, too */
    CALL_THEN_SIGNALS = 1 << 3,  /* pending signals are delivered before the next instruction */
    CALL_THEN_YIELDS = 1 << 4,
    CALL_SETS_REGISTERS = 1 << 5 /* the result is not written to them */
};

typedef struct {
    ThreadId tid;
    UWord number;
    const UWord *arg;
    CallStatus *status;
    UWord *flags; /* only in `before` */
    void *layout;
} Call;

/* A call that `before` does not finish goes to the kernel as it is. */
typedef struct {
    UInt number;
    void (*before)(Call *call);
    void (*after)(Call *call);
} Override;

/* Each list ends with an empty entry. */
extern const Override memory_overrides[], signal_overrides[], futex_overrides[], process_overrides[],
    procfs_overrides[], missing_overrides[], refusal_overrides[], poke_overrides[], seccomp_overrides[];

void overrides_init(void);

/* Makes a thread give way to each that it creates. By default it goes on, as under Linux. */
void overrides_favour_new_threads(void);

/* For `before`: lets the core handle the call, now and after the kernel. */
void call_core(Call *call);

/* The same with other arguments, for a call that the core finishes at once. */
void call_core_as(Call *call, CallArguments arguments);

/* Results are as the kernel gives them: -errno on failure. */
void call_finish(Call *call, Long result);
Long call_result(const Call *call);

/* Makes the call while no other thread runs. */
Long call_kernel(const Call *call);

/* Whether the program can access the whole range. */
Bool can_read(Addr address, SizeT size);
Bool can_write(Addr address, SizeT size);

#endif
