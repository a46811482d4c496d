// Fails in the way that its argument names.
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <map>
#include <stdexcept>
#include <string>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int limit = 0, wanted = 0;
static volatile double rate = 0;

APART static void check_level(int level)
{
    if (level > limit) /* @too_high */
        throw std::range_error("too high"); /* @throw */
}

APART static void quietly(int level) noexcept { check_level(level); }

[[noreturn]] APART static void die(const char *why)
{
    fprintf(stderr, "fatal: %s\n", why);
    exit(3); /* @exit */
}

static void last_words(int) { _exit(9); }

int main(int, char **argv)
{
    std::string mode = argv[1];
    limit = 10; /* @limit */
    wanted = 12; /* @wanted */
    rate = 0.25; /* @rate */
    try {
        throw 7; /* @harmless */
    } catch (int) { /* @caught */
    }
    if (mode == "assert")
        assert(rate == 0.5); /* @assert */
    if (mode == "throw")
        check_level(wanted);
    if (mode == "noexcept")
        quietly(wanted);
    if (mode == "future")
        std::async(std::launch::async, check_level, wanted).get();
    if (mode == "at") {
        std::map<std::string, int> stock{{"rice", 1}};
        std::string key = "Rice"; /* @key */
        return stock.at(key); /* @at */
    }
    if (mode == "twice") {
        char *volatile block = (char *)malloc(8); /* @block */
        free(block);
        free(block); /* @twice */
    }
    if (mode == "overflow") {
        char *volatile block = (char *)malloc(24);
        memset(block, 'x', wanted * 3); /* @overflow */
        block = (char *)malloc(100000);
    }
    if (mode == "die" && wanted > limit) /* @die */
        die("too many");
    if (mode == "handled") {
        signal(SIGSEGV, last_words);
        int *volatile nowhere = nullptr; /* @nowhere */
        return *nowhere; /* @fault */
    }
    if (mode == "return" && wanted != 11) /* @test_return */
        return 2; /* @return */
}
