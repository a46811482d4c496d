/* What the pass knows of each thread: its calls, the hooked functions that it is in, and its
   shadow registers while another runs. */
#ifndef BACKSLICE_DETECTORS_FRAMES_H
#define BACKSLICE_DETECTORS_FRAMES_H

#include "calls.h"
#include "detectors/shadow.h"

/* In the shadow of each return slot. It can be stale, so only `frames_hit_return_slot` is sure. */
#define RETURN_SLOT_TAG 0x7e7a51c9ULL

enum { ARGUMENTS = 6, RESULT = ARGUMENTS };

enum Within { WITHIN_MALLOC = 1, WITHIN_CUSTOM = 2, WITHIN_CONTRACT = 4 };

typedef struct {
    Addr slot;
    Addr return_address;
    Addr tail_call; /* the jump by which the function left for a library's, or 0 */
    UInt callers;   /* see frames_callers; 0 until it is asked for */
    const FunctionSpec *function; /* this and the rest: see variables.h */
    struct HeapBlock *variables;
    Addr region; /* 0 unless one of those variables has a scope of its own */
} CallFrame;

/* A hooked function, or a signal handler, that has not yet returned. */
typedef struct {
    Addr slot;
    HookSpec hook;
    UInt within;
    UInt stack;
    ULong clock;
    ULong values[ARGUMENTS + 1];
    ULong tags[ARGUMENTS + 1];
    ULong old_block; /* the tag of the block that is being resized */
} Activation;

typedef CALL_STACK(CallFrame) CallFrames;
typedef CALL_STACK(Activation) Activations;

typedef struct {
    GuestState undefined, tags;
} SavedShadows;

typedef struct {
    Syscall call;
    ULong clock;
    Addr pc;
    ULong tags[ARGUMENTS];
    Addr written_until; /* a long write comes as several events */
    ULong written_tag;
} PendingSyscall;

typedef struct Track {
    struct Track *next; /* this and the key are the hash table's */
    UWord thread;
    CallFrames calls;
    Activations hooked;
    Addr highest, lowest; /* of the stack, as far as calls have used it */
    Bool changed_stacks; /* a signal handler has run on a stack of its own */
    PendingSyscall syscall;
    SavedShadows shadows;
    struct Lane *lane; /* with TRACK_RACES */
} Track;

/* The running thread's. */
extern Track *track;

/* The return slot of its innermost call, for generated code. */
extern Addr frames_top_slot;

/* It changes whenever another call becomes the innermost. */
extern ULong frames_epoch;

/* Code within an allocator or a string function is not judged. */
static inline Bool frames_are_judged(const Track *thread) { return !thread->hooked.top->within; }

Track *frames_of(UInt thread);
void frames_switch_to(UInt thread);
void frames_thread_exits(UInt thread);
void frames_define_registers(UInt thread);
void frames_handler_starts(UInt thread, Addr old_sp, Addr sp);

/* Generated code calls these. */
void frames_call(Addr slot, Addr return_address);
void frames_tail_call(Addr pc);

/* Ends the calls whose return slots lie below `sp`. */
void frames_unwind(Addr sp);

/* The same for a return, after which the function's variables are certainly gone. */
void frames_return(Addr slot);

Activation *frames_activate(Addr slot);

UInt frames_stack(const Track *thread, Addr pc, UInt depth);

/* The running thread's stack, with 0 in place of its instruction. */
UInt frames_callers(void);

Bool frames_hit_return_slot(const Track *thread, Addr address, SizeT size);

/* What lies below each stack pointer becomes undefined. */
void frames_forget_dead_stacks(void);

void frames_visit_registers(void (*visit)(const SavedShadows *, const GuestState *));
const SavedShadows *frames_own_shadows(void);

#endif
