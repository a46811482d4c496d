/* The program's environment, without what was added to start it under Valgrind. */
#ifndef BACKSLICE_ENVIRONMENT_H
#define BACKSLICE_ENVIRONMENT_H

/* Edits the initial stack, before the program starts. */
void environment_restore(void);

void environment_log_auxv(void);

#endif
