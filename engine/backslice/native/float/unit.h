/* Lends the processor's floating-point unit to the program while VEX's code runs.

   MXCSR is the program's for that whole time, so the SSE arithmetic that VEX emits rounds, flushes,
   raises flags and traps as the program's own would. The x87 state is loaded when an instruction
   first needs it. Both return to the GuestState as the thread leaves generated code. */
#ifndef BACKSLICE_FLOAT_UNIT_H
#define BACKSLICE_FLOAT_UNIT_H

#include "float/state.h"

/* In place of the core's VG_(disp_run_translations). */
void float_run_vex(HWord *result, GuestState *state, Addr code);

/* Takes the state from the signal's context, if the fault came from code that float_run_vex ran. */
void float_faulted(const struct vki_ucontext *context);

/* For helpers of generated code. The first runs an x87 instruction. The second brings the
   GuestState up to date, which may then be read, and its x87 fields changed. */
ULong float_run_x87(ULong (*thunk)(ULong), ULong argument);
GuestState *float_settle(void);

static inline UInt float_host_mxcsr(void)
{
    UInt value;
    __asm__ volatile("stmxcsr %0" : "=m"(value));
    return value;
}

static inline void float_set_host_mxcsr(UInt value) { __asm__ volatile("ldmxcsr %0" : : "m"(value)); }

#endif
