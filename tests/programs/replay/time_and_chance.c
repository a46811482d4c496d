/* Everything here differs from run to run, or from machine to machine. */
#include "report.h"
#include <cpuid.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <x86intrin.h>

static void ask_the_processor(void)
{
    unsigned a, b, c, d, core;
    unsigned long value;
    say("rdtsc %llu", __rdtsc());
    __cpuid(0x80000001, a, b, c, d);
    if (d & 1 << 27) {
        value = __rdtscp(&core);
        say("rdtscp %lu %u", value, core);
    }
    __cpuid(1, a, b, c, d);
    say("cpuid %x %x %x %x", a, b, c, d);
    if (c & bit_RDRND) {
        __asm__ volatile("rdrand %0" : "=r"(value) : : "cc");
        say("rdrand %lx", value);
    }
    __cpuid_count(7, 0, a, b, c, d);
    if (b & bit_RDSEED) {
        __asm__ volatile("rdseed %0" : "=r"(value) : : "cc");
        say("rdseed %lx", value);
    }
}

int main(void)
{
    struct timespec now;
    struct timeval day;
    struct rusage usage;
    char noise[32];
    clock_gettime(CLOCK_MONOTONIC, &now);
    gettimeofday(&day, NULL);
    getrusage(RUSAGE_SELF, &usage);
    say("%ld %ld %ld %ld", now.tv_nsec, day.tv_usec, time(NULL), usage.ru_utime.tv_usec);
    CHECK(getrandom(noise, 16, 0) == 16);
    CHECK(read(open("/dev/urandom", O_RDONLY), noise + 16, 16) == 16);
    say("%x %x", hash(noise, sizeof noise), hash((void *)getauxval(AT_RANDOM), 16));
    say("%d %d", getpid(), sched_getcpu());
    ask_the_processor();
}
