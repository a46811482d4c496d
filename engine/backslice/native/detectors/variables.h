/* The records of local and global variables, by whose tags pointers name them as they name heap
   blocks (heap.h). A local gets one in each call in which its address is taken. So does a
   temporary, which has no name and no known size. */
#ifndef BACKSLICE_DETECTORS_VARIABLES_H
#define BACKSLICE_DETECTORS_VARIABLES_H

#include "detectors/judge.h"
#include "detectors/layouts.h"

/* An instruction that takes the address of a local. */
typedef struct {
    ULong epoch; /* `tag` is right while this is `frames_epoch` */
    ULong tag;
    const Stretch *stretch;
    const VariableSpec *spec; /* NULL for a temporary */
    Long offset;              /* from the frame's base, which is just above its return address */
    Addr pc;
    Addr region;
    Bool is_indexed;
    Bool is_cleanup; /* it names a variable whose scope has just been left */
} LocalSite;

/* Returns NULL if there is no room. */
HeapBlock *variables_add(UInt kind, Addr start, const VariableSpec *spec);

/* It may still be in use, but we will not learn when it ends. */
void variables_abandon(HeapBlock *record);

/* Generated code calls these. A region is a stretch of code in which no scope starts or ends. */
void variables_take(LocalSite *site);
ULong variables_take_array(const LocalSite *site, Addr start); /* of variable length; its tag */
void variables_enter_region(const Stretch *stretch, Addr region);

/* `returned` is false if the frame was only left behind, as by `longjmp`. */
void variables_end_frame(CallFrame *frame, Bool returned);

/* At the start of a destructor: the local that it destroys, if its caller owns that. */
HeapBlock *variables_destroyed_by(Addr object, ULong tag);
void variables_destroy(const Activation *destructor);

/* The variable that an access is meant for, unless its tag is implausible. */
HeapBlock *variables_meant(const Point *point, ULong tag);

Bool variables_overrun(const Point *point);

#endif
