/* Alterations of the real program, while it is being recorded. */
#ifndef BACKSLICE_BRANCH_LIVE_H
#define BACKSLICE_BRANCH_LIVE_H

#include "control.h"

/* The thread has left generated code: applies and logs the redirects that are due. */
void live_redirect(ThreadId tid, Bool before_syscall);

/* A RequestHandler. */
void live_answer(const Header *header, const void *payload, Int fd);

#endif
