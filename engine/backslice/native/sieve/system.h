/* The sieve has no C library, since the program's own has the thread's registers. */
#ifndef BACKSLICE_SIEVE_SYSTEM_H
#define BACKSLICE_SIEVE_SYSTEM_H

#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/mman.h>
#include <stdbool.h>
#include <stddef.h>

#include "sieve/protocol.h"

enum { PAGE = 4096, FROM_HERE = 1, FROM_END = 2 };

static inline long system_call6(long number, ULong a, ULong b, ULong c, ULong d, ULong e, ULong f)
{
    register ULong fourth __asm__("r10") = d;
    register ULong fifth __asm__("r8") = e;
    register ULong sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

static inline long system_call(long number, ULong a, ULong b, ULong c)
{
    return system_call6(number, a, b, c, 0, 0, 0);
}

/* Python takes the end of the process to mean that the run cannot be sieved. */
static inline long required(long result)
{
    if (result < 0)
        system_call(__NR_exit_group, 1, 0, 0);
    return result;
}

static inline void copy(void *target, const void *source, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(size) : : "memory");
}

static inline void clear(void *target, size_t size)
{
    __asm__ volatile("rep stosb" : "+D"(target), "+c"(size) : "a"(0) : "memory");
}

static inline void *allocate(size_t size)
{
    return (void *)required(system_call6(__NR_mmap, 0, size, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

static inline ULong least(ULong a, ULong b) { return a < b ? a : b; }

/* The image, which begins with its Setup. */
extern const Setup *setup;
static inline const void *at_place(ULong place) { return (const char *)setup + place; }

#endif
