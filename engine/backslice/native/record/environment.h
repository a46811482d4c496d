/* The program's environment, without what was added to start it under Valgrind. */
#ifndef BACKSLICE_ENVIRONMENT_H
#define BACKSLICE_ENVIRONMENT_H

#include "core.h"

/* Edits the initial stack, before the program starts. */
void environment_restore(void);

/* The core puts the path in argv[0]. This replaces it with a name that is no longer. */
void environment_name_program(const HChar *name);

void environment_log_auxv(void);

#endif
