/* The value of a rule's expression (wire.h: Node) at a detection point. */
#ifndef BACKSLICE_DETECTORS_EVALUATE_H
#define BACKSLICE_DETECTORS_EVALUATE_H

#include "detectors/judge.h"

typedef struct {
    const Point *point;
    ULong each;  /* the block that a quantifier is trying */
    Bool marked; /* reachability has been worked out */
} Scene;

void evaluate_init(const Node *nodes);

Long evaluate(ULong node, Scene *scene);

/* The next block that satisfies an OP_EXISTS, or 0. */
ULong evaluate_next(ULong node, Scene *scene, ULong after);

/* Keeps the latest call and return of each function that a rule names. */
void evaluate_remember(UInt kind, const Activation *call, ULong clock);

#endif
