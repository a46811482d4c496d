/* How a process that forks or calls exec gets a log of its own (recording/family.py answers).

   All recorded processes share one socket to Python. A newcomer sends an Arrival there, with one
   end of a fresh control socket, on which the rest is said. Python hangs up to leave it alone. */
#ifndef BACKSLICE_FAMILY_H
#define BACKSLICE_FAMILY_H

#include "core.h"

enum ArrivalKind { ARRIVAL_FORK = 1, ARRIVAL_EXEC = 2 };

typedef struct {
    ULong kind;
    ULong segment; /* the one that forked or calls exec */
    ULong pid;
    ULong clock;       /* fork: the parent's commit */
    ULong sizes[3];    /* fork */
    ULong stack_limit; /* exec */
    ULong size;        /* exec: of the folder, the path and the arguments, each ended by 0 */
} Arrival;

/* It comes with the descriptors for the log and for Valgrind's messages. */
typedef struct {
    ULong segment;
    ULong size; /* exec: of the tool's command line, each word ended by 0 */
} Welcome;

typedef struct {
    Int control, log, messages;
    ULong segment;
    HChar *words; /* for the caller to free */
    SizeT size;
} Admission;

void family_join(Int socket, ULong segment);
void family_leave(void);

/* The shared socket, or -1 in a process that runs unrecorded. */
Int family_socket(void);

/* Whether Python takes this process. If so, it dies when Python hangs up on `control`. */
Bool family_arrive(Arrival *arrival, const HChar *words, Admission *admission);

#endif
