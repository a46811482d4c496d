/* Which live blocks the program could still get at. Any defined word that points into a block, or
   has its tag, counts as a pointer to it. */
#ifndef BACKSLICE_DETECTORS_REACH_H
#define BACKSLICE_DETECTORS_REACH_H

enum ReachMarks {
    REACHABLE = 1,
    HELD_BY_LOST = 2,  /* a lost block points to it. One block of a lost cycle is without this */
    LIBRARY_OWNED = 4, /* a system library allocated it, and keeps it for itself */
};

/* Sets each block's `marks`. */
void reach_mark(void);

#endif
