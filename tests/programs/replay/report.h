/* What a program says goes both to stdout and into `report`. A replay performs no output, but
 * computes `report` again, so the two are equal only if the replay saw what the run saw. */
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

char report[4096];

static inline void fail(const char *what)
{
    perror(what);
    _exit(99);
}

__attribute__((format(printf, 1, 2))) static inline void say(const char *format, ...)
{
    char *line = report + strlen(report);
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, report + sizeof report - line, format, arguments);
    va_end(arguments);
    line[length] = '\n';
    CHECK(write(STDOUT_FILENO, line, length + 1) == length + 1);
}

static inline unsigned hash(const void *data, size_t size)
{
    unsigned value = 5381;
    for (size_t i = 0; i < size; i++)
        value = value * 33 + ((const unsigned char *)data)[i];
    return value;
}

static inline char *map_pages(size_t count, int protection)
{
    void *start = mmap(NULL, count * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return (char *)start;
}

static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    CHECK(sigaction(number, &action, NULL) == 0);
}
