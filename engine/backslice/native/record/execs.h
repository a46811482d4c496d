/* At an exec, starts the tool again around the new program, if Python wants that one recorded.

   The core's own exec could not hand over a new log, nor keep argv[0] or pending signals. It also
   ends the other threads first, and so cannot go on after a failure. */
#ifndef BACKSLICE_EXECS_H
#define BACKSLICE_EXECS_H

#include "core.h"

/* The arguments of `execveat`. */
typedef struct {
    Int folder;
    Addr path, argv, envp;
    Int flags;
} Exec;

/* Returns only if it fails, with -errno. */
Long execs_replace(ThreadId tid, Exec exec);

#endif
