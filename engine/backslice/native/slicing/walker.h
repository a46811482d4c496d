/* The walker's state, which its parts share.

   Everything here runs backward: a `ret` enters a frame and its `call` leaves it. */
#ifndef BACKSLICE_SLICING_WALKER_H
#define BACKSLICE_SLICING_WALKER_H

#include "slicing/edges.h"
#include "slicing/live.h"
#include "slicing/program.h"
#include "slicing/shortcuts.h"

/* One execution of a line, with the library code that it calls. */
typedef struct {
    ULong start;    /* its earliest instruction so far */
    ULong serial;   /* 0 until it joins the slice */
    UInt line;      /* 0 in library code whose caller we have not met yet */
    UInt record;    /* 0 if it has no InstanceRecord */
    Demand nearness;
    Bool sampled;   /* its edges are wanted */
    Bool forced;    /* all that it uses is wanted */
    Bool unplaced;  /* its record waits for the clock of one of the line's own instructions */
} Execution;

/* Instructions of the slice that wait for the branch which let them run. */
typedef struct {
    UInt enter;
    UInt leave;
    UInt demand; /* a Demand, with no padding to make equal ones differ */
} Waiting;

static inline Bool post_dominates(const Waiting *waiting, UInt block)
{
    return waiting->enter <= block && block < waiting->leave;
}

typedef struct {
    ULong place;       /* as in Instruction, of the code walked last */
    const Site *site;
    Addr slot;         /* of its return address; 0 if unknown */
    UInt owner;        /* the frame whose instance its code belongs to */
    UInt first_waiting;
    Demand carried;    /* waits for whatever brought the thread into this function */
    Demand library;    /* of its library code, should a tail call turn out to have led there */
    Demand allocation; /* of the pointer that it returns */
    Bool summarised;
    Bool converting;
    UChar saved_by_caller; /* a bit for each register that was marked SAVED before this call */
    Execution instance;
} Frame;

/* A thread, or a signal handler that interrupts one. */
typedef struct Context {
    Demand registers[PLACE_COUNT + CELL];
    struct Context *interrupted;
    UInt thread;
    UInt number;
    Buffer frames;
    Buffer waiting;
    Frame *frame;        /* the innermost */
    Execution *instance;  /* that of its owner */
    Addr next_pc;        /* of the instruction that was walked last */
    ULong syscall;
    /* These fall on the instruction that is walked next. */
    Demand blame;
    Demand target_blame;
    Watcher *blame_watchers;
} Context;

typedef UChar LabelTable[STEP_COUNT][LABEL_VALUES];

typedef struct {
    WalkRules rules;
    LabelTable labels[CODE_CLASS_COUNT];
    Interval interval;
    WalkState state;
    Context *context;
    ULong clock; /* of the instruction being walked */
    UInt unplaced;
    Bool is_plain; /* a slice, with nothing more to do for each instruction */
    Bool stop; /* leave the loop after this instruction */
} Walker;

extern Walker walker;

static inline Demand follow(UInt code_class, UInt step, Demand demand)
{
    UChar labels = walker.labels[code_class][step][demand & LABELS];
    return labels ? labels | (demand & NEARNESS) : 0;
}

static inline UInt code_class_in(const Frame *frame, const Instruction *instruction)
{
    if (frame->converting)
        return CODE_CONVERTER;
    return frame->summarised ? CODE_SUMMARISED : instruction->code_class;
}

/* instances.c */
void instance_join_slowly(Demand demand);
UInt instance_ensure_record(Execution *instance);
void instance_place(Execution *instance, Addr pc);
void instance_close(Execution *instance);
void instance_set_line(Context *context, Execution *instance, UInt line);
void note_branch(Instruction *instruction, Demand demand, Bool taken);
void note_input(UInt thread, Addr start, Addr end, Demand demand);

/* An instance of the slice starts at this clock. */
static inline void note_start(ULong clock)
{
    if (LIKELY(clock < walker.interval.last_clock))
        set_bit(TABLE_STARTS, clock - walker.interval.first_clock);
    else
        *(ULong *)buffer_grow(&tables[TABLE_LATE_STARTS], sizeof clock) = clock;
}

/* The instruction being walked joins the slice. Returns the demand on its operands. */
static inline Demand instance_join(Demand demand)
{
    Execution *instance = walker.context->instance;
    if (!instance->serial || (demand & NEARNESS) > instance->nearness + ONE_FURTHER)
        instance_join_slowly(demand);
    return (demand & LABELS) | min_of(demand & NEARNESS, instance->nearness);
}

/* frames.c */
Context *context_of(UInt thread);
Context *context_new(UInt thread);
void context_replace(UInt thread, Context *context);
void context_close(Context *context);
void context_discard(Context *context);
void contexts_visit(void (*each_context)(Context *context));
void contexts_forget(void);
void frames_select_top(Context *context);
void frames_enter_place(const Site *site);
void frames_enter_callee(const Instruction *ret, Addr slot);
void frames_leave_callee(Addr slot);
Addr carried_key(const Context *context);
void wait_for_branch(const Site *site, Demand demand, Addr pc, Bool watch);

static inline void await_control(Context *context, const Instruction *instruction, Demand control)
{
    if (!control)
        return;
    Waiting *top = (Waiting *)(context->waiting.data + context->waiting.size) - 1;
    if (context->waiting.size > context->frame->first_waiting * sizeof *top &&
        top->enter == instruction->enter && !context->instance->sampled)
        top->demand = demand_merge(top->demand, control);
    else
        wait_for_branch(instruction->site, control, instruction->pc, context->instance->sampled);
}

/* These return the demand of those that waited, and add their watchers to the list. */
Demand take_decided(UInt join, Watcher **watchers);
Demand take_all_waiting(Context *context, Watcher **watchers);

/* events.c */
void walk_event(const TracedEvent *event);
void want_syscall_arguments(Demand demand);

/* chain.c */
void chain_visit(Instruction *instruction, const ULong *words);
void chain_end(UInt end, const Operand *written, Addr address);
void chain_choose_base(UInt which);
void chain_follow(const Operand *operand, Addr base);
/* Whether nothing can happen to the chain until its memory is written. */
Bool chain_rests_in_memory(void);

/* arithmetic.c */
void arithmetic_begin(const Instruction *instruction, const Product *output, const ULong *words,
                      Cell cell);
/* Returns whether it has dealt with the instruction. */
Bool arithmetic_visit(const Instruction *instruction, const ULong *words, Bool has_effect);
/* Ends any arithmetic that is being walked. Returns whether the chain goes on. */
Bool arithmetic_settle(void);
Bool arithmetic_is_walked(void);

/* visit.c */
void visit(Instruction *instruction, const ULong *words, Bool has_effect);

/* walk.c: returns a WalkStatus. */
UInt walk_some(void);
void walk_begin_interval(const Interval *interval);

static inline Bool operand_applies(const Operand *operand, const ULong *words)
{
    return !operand->condition ||
           (words[operand->condition / 2 - 1] != 0) == operand->condition % 2;
}

static inline Addr operand_key(const Operand *operand, const ULong *words)
{
    return operand->item == REGISTER_ITEM ? register_key(walker.context->number, operand->offset)
                                          : words[operand->item] + operand->offset;
}

static inline Cell operand_take(const Operand *operand, const ULong *words)
{
    if (operand->item == REGISTER_ITEM)
        return lanes_take(walker.context->registers + operand->offset, operand->size);
    Addr address = words[operand->item];
    Cell cell = address ? memory_take(address + operand->offset, operand->size) : _mm_setzero_si128();
    if (UNLIKELY(shortcut_is_learned))
        shortcuts_note_access(operand, words, cell, True);
    return cell;
}

static inline void operand_want(const Operand *operand, const ULong *words, Cell cell)
{
    if (operand->item == REGISTER_ITEM) {
        lanes_want(walker.context->registers + operand->offset, cell);
        return;
    }
    if (words[operand->item])
        memory_want(words[operand->item] + operand->offset, operand->size, cell);
    if (UNLIKELY(shortcut_is_learned))
        shortcuts_note_access(operand, words, cell, False);
}

/* Whether the output, with these live bytes, is no part of any line's work. */
static inline Bool is_bookkeeping(const Product *output, Demand demand)
{
    return output->role == ROLE_SILENT || (output->role == ROLE_SPILL && demand & SAVED);
}

#endif
