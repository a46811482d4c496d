/* Finds the memory that may hold pointers, without touching what the program never did. */
#ifndef BACKSLICE_DETECTORS_PAGES_H
#define BACKSLICE_DETECTORS_PAGES_H

#include "core.h"

typedef void (*PageVisitor)(Addr start, Addr end);

/* Leaves out what cannot be read. */
void pages_visit(Addr start, Addr end, PageVisitor visit);
void pages_visit_all(PageVisitor visit);

#endif
