// Correct code in which an address lies at, or is counted from, the edge of another variable.
#include "cases.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdarg>
#include <list>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#define HELPER __attribute__((noinline)) static

HELPER void fill(void *bytes, size_t size) { memset(hide(bytes), 1, hide(size)); }

HELPER long backward(const int *end, int count)
{
    long sum = 0;
    while (count--)
        sum += *--end;
    return sum;
}

int first[4], second[4], third[4];
static const char digits[4] = {'0', '1', '2', '3'};
static char pool[64];
static char *pool_start = pool, *pool_end = pool + sizeof pool;

CASE(end_of_global)
{
    const int *end = first + 4;
    sink = backward(end, 4) + backward(second + 4, 4) + backward(&third[4], 4);
    sink = backward(second, 0) + (second + 4)[hide(-1)];
    sink = hide(pool_end)[-1];
}

CASE(end_of_local)
{
    int low[4], middle[4], high[4];
    fill(low, sizeof low), fill(middle, sizeof middle), fill(high, sizeof high);
    sink = backward(low + 4, 4) + backward(&middle[4], 4) + backward(std::end(high), 4);
    std::sort(low, low + 4);
    std::reverse_copy(middle, middle + 4, high);
    sink = backward(hide(&high[0]) + 4, 4);
}

CASE(biased_index)
{
    int low[4], middle[4], high[4];
    fill(low, sizeof low), fill(middle, sizeof middle), fill(high, sizeof high);
    for (long i = 4; i < hide(8); i++) {
        sink = low[i - 4] + middle[i - 4] + high[i - 4];
        sink = first[i - 4] + second[i - 4] + third[i - 4];
        low[i - 4] = middle[7 - i];
        sink = "wxyz"[i - 4] + digits[i - 4];
    }
}

CASE(members_by_index)
{
    struct Row {
        char name[6];
        short marks[5];
        long id;
    } rows[3];
    struct {
        long header[5];
        Row inner[2];
    } table;
    char between[3];
    fill(rows, sizeof rows), fill(&table, sizeof table), fill(between, sizeof between);
    for (int i = 0; i < hide(2); i++)
        for (long j = 1; j <= hide(5); j++)
            sink = rows[i + 1].marks[j - 1] + table.inner[i].marks[j - 1] + rows[i].name[j] +
                   table.inner[i].id + between[i + 1];
}

CASE(offsets_between_variables)
{
    char small[16], large[64], other[16];
    fill(small, sizeof small), fill(other, sizeof other);
    char *cursor = hide(&small[0]) + 10;
    memcpy(large, small, hide(16));
    cursor += (intptr_t)hide(&large[0]) - (intptr_t)hide(&small[0]);
    cursor[40] = 1;
    sink = other[hide(small + 5) - small] + "a literal"[hide(pool + 5) - pool_start];
    int32_t link = (intptr_t)hide(&other[0]) - (intptr_t)hide(&large[0]);
    sink = *(char *)((intptr_t)hide(&large[0]) + hide(link) + 3);
}

CASE(link_between_blocks)
{
    char *from = hide((char *)malloc(24)), *to = hide((char *)calloc(1, 24));
    int32_t link = (intptr_t)to - (intptr_t)from;
    sink = ((char *)((intptr_t)from + hide(link)))[8];
    free(from), free(to);
}

struct Wide {
    long words[20];
};

HELPER Wide wide()
{
    Wide made;
    fill(&made, sizeof made);
    return made;
}

HELPER void look(const Wide &value) { sink = value.words[hide(19)]; }

CASE(shared_places)
{
    look(wide());
    {
        char narrow[40];
        fill(narrow, sizeof narrow);
    }
    {
        char broad[100];
        fill(broad, sizeof broad);
    }
    char late[32];
    fill(late, sizeof late);
    sink = (std::ostringstream() << late[0]).tellp();
}

struct Odd {
    char bytes[3];
};

HELPER void by_value(Odd odd, Wide large) { sink = odd.bytes[hide(2)] + large.words[hide(19)]; }

HELPER long sum_of(int count, ...)
{
    va_list rest;
    va_start(rest, count);
    long sum = 0;
    while (count--)
        sum += va_arg(rest, long);
    va_end(rest);
    return sum;
}

CASE(arguments)
{
    Odd odd[2];
    fill(odd, sizeof odd);
    by_value(odd[hide(1)], wide());
    sink = sum_of(8, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L);
    int count = hide(9);
    for (int round = 0; round < 2; round++) {
        long flexible[count];
        alignas(64) char aligned[10];
        fill(flexible, sizeof flexible), fill(aligned, sizeof aligned);
    }
}

HELPER void fail() { throw std::runtime_error(std::string(40, 'x')); }

CASE(cleanups)
{
    for (int round = 0; round < 3; round++)
        try {
            std::mutex lock;
            std::list<std::string> names{"one", "two"};
            std::lock_guard<std::mutex> guard(lock);
            if (std::map<int, std::string> known{{1, "one"}}; known.count(round))
                continue;
            if (round)
                fail();
        } catch (const std::exception &error) {
            sink = strlen(error.what());
        }
}

CASE(temporaries)
{
    for (int round = 0; round < 2; round++) {
        const std::string &kept = std::string("kept") + "!";
        sink = (kept + kept).size() + strlen(std::string("brief").c_str()) + kept[0];
        for (const auto &name : std::vector<std::string>{"a", "b"})
            sink = name[0];
    }
    std::string renewed = "old", *same = &renewed;
    renewed.~basic_string();
    new (same) std::string("new");
    std::optional<std::string> maybe = *same;
    maybe.reset();
    std::variant<std::string, int> either = maybe.emplace("again");
    either = 1;
    std::thread([&] { sink = (*same)[0]; }).join();
}

CASE(elements_not_used)
{
    std::vector<int> values;
    values.reserve(4);
    int *start = &values[0];
    values.push_back(1), values.push_back(2);
    sink = *start + backward(&values[values.size()], 2);
    std::array<int, 3> fixed{};
    std::string text = "text";
    std::vector<bool> bits(70);
    sink = std::accumulate(&fixed[0], &fixed[3], 0) + text[text.size()] + bits[69];
}

static jmp_buf resume;

HELPER void leave_early(int *result)
{
    int scratch[4];
    fill(scratch, sizeof scratch);
    *result = scratch[hide(3)];
    longjmp(resume, 1);
}

CASE(jumps)
{
    int result[2];
    if (!setjmp(resume))
        leave_early(result);
    fill(result, sizeof result);
    {
        char inner[8], *cursor = inner;
        int rounds = hide(3);
    again:
        *cursor++ = 1;
        switch (--rounds) {
        case 0:
            break;
        default:
            goto again;
        }
    }
}

__attribute__((section("handlers"), used)) static long handler_one = 1;
__attribute__((section("handlers"), used)) static long handler_two = 2;
extern "C" long __start_handlers[], __stop_handlers[];

CASE(linker_set)
{
    for (long *each = __start_handlers; each < __stop_handlers; each++)
        sink = *each;
}

int main(int argc, char **argv)
{
    RUN(end_of_global);
    RUN(end_of_local);
    RUN(biased_index);
    RUN(members_by_index);
    RUN(offsets_between_variables);
    RUN(link_between_blocks);
    RUN(shared_places);
    RUN(arguments);
    RUN(cleanups);
    RUN(temporaries);
    RUN(elements_not_used);
    RUN(jumps);
    RUN(linker_set);
    return 0;
}
