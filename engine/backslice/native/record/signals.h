/* Logs signals: the faults behind them, their handlers' frames, and the one that ends the run. */
#ifndef BACKSLICE_SIGNALS_H
#define BACKSLICE_SIGNALS_H

#include "core.h"

void signals_init(void);

/* The core has a signal for the thread, which may be ignored, handled or fatal. */
void signals_report(ThreadId tid, const vki_siginfo_t *info);

/* A gather that faults keeps the elements that it has loaded, which a replay must be told. */
void signals_log_unfinished(ThreadId tid);

/* After a system call that failed with EINTR, which may have waited with a mask of its own. */
void signals_call_interrupted(ThreadId tid);

/* The core fills a handler's frame after it tells us of it. Call before any code runs. */
void signals_log_frame(void);

/* Notes the run's end, and returns the thread that got the fatal signal, if there was one. */
ThreadId signals_log_end(Bool exited);

#endif
