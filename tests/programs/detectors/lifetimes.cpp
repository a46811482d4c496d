// Bugs with containers, temporaries and references. A case's name starts with the kind of its bug.
#include "cases.h"

#include <array>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#define HELPER __attribute__((noinline)) static

HELPER std::string title() { return std::string(hide(5), 't'); }
HELPER const int &smaller(const int &a, const int &b) { return *hide(a < b ? &a : &b); }

CASE(container_after_pop)
{
    std::vector<int> queue{1, 2, 3};
    queue.pop_back();
    sink = queue[hide(1 + bad)]; /* @container_after_pop */
}

CASE(container_only_reserved)
{
    std::vector<long> totals;
    bad ? totals.reserve(8) : totals.resize(8);
    totals[hide(3)] = 1; /* @container_only_reserved */
    hide(totals.data());
}

CASE(container_cleared)
{
    std::vector<std::pair<int, int>> pairs(4);
    if (bad)
        pairs.clear();
    sink = hide(&pairs)->front().second; /* @container_cleared */
}

CASE(container_const)
{
    std::vector<short> values(10);
    values.resize(6);
    const auto &view = *hide(&values);
    sink = view[hide(5 + bad)]; /* @container_const */
}

CASE(container_short_string)
{
    std::string word = "word";
    sink = word[hide(4 + 2 * bad)]; /* @container_short_string */
}

CASE(container_long_string)
{
    std::string line(100, '-');
    line.resize(40);
    sink = line[hide(39 + 10 * bad)]; /* @container_long_string */
}

CASE(container_view)
{
    std::string_view key = std::string_view("key=value").substr(0, 3);
    sink = key[hide(2 + bad)]; /* @container_view */
}

CASE(container_member_array)
{
    struct {
        std::array<int, 3> sides;
        int area;
    } shape{};
    sink = hide(&shape)->sides[hide(2 + bad)]; /* @container_member_array */
}

CASE(container_iterator)
{
    std::vector<int> values{1, 2, 3};
    values.pop_back();
    sink = *(values.begin() + hide(1 + bad)); /* @container_iterator */
}

CASE(container_deque)
{
    std::deque<int> waiting{1, 2, 3};
    waiting.pop_back();
    sink = waiting[hide(1 + bad)]; /* @container_deque */
}

CASE(dangling_view)
{
    std::string kept = title();
    std::string_view view = kept;
    if (bad)
        view = title();
    sink = hide(view.data())[0]; /* @dangling_view */
}

CASE(dangling_c_str)
{
    std::string kept = title();
    const char *text = bad ? title().c_str() : kept.c_str();
    sink = strlen(hide(text)); /* @dangling_c_str */
}

struct Settings {
    int width = 80;
    __attribute__((noinline)) ~Settings() { hide(this); }
    __attribute__((noinline)) const int &get() const { return *hide(&width); }
};

CASE(dangling_member)
{
    Settings kept;
    const int &width = bad ? Settings().get() : kept.get();
    sink = width; /* @dangling_member */
}

CASE(dangling_plain_temporary)
{
    int one = 1, two = 2;
    const int &least = bad ? smaller(one + 0, two + 0) : smaller(one, two);
    sink = least; /* @dangling_plain_temporary */
}

HELPER const int &clamped(const int &value, bool copies)
{
    return copies ? smaller(value + 0, 100) : value;
}

CASE(dangling_returned_temporary)
{
    int value = 7;
    sink = clamped(value, bad); /* @dangling_returned_temporary */
}

HELPER std::function<int()> counter(bool by_reference)
{
    int count = hide(41);
    if (by_reference)
        return [&] { return count + 1; };
    return [=] { return count + 1; };
}

CASE(dangling_capture)
{
    auto next = counter(bad);
    sink = next(); /* @dangling_capture */
}

HELPER std::string_view trimmed(const std::string &text, bool copies)
{
    std::string copy = text;
    return std::string_view(copies ? *hide(&copy) : text).substr(1);
}

CASE(dangling_returned_view)
{
    std::string kept = title();
    sink = trimmed(kept, bad)[0]; /* @dangling_returned_view */
}

CASE(dangling_object_after_block)
{
    Settings kept;
    const Settings *chosen = &kept;
    if (bad) {
        Settings inner;
        chosen = &inner;
    }
    sink = chosen->get(); /* @dangling_object_after_block */
}

CASE(local_algorithm)
{
    int source[7] = {}, target[8];
    std::copy(source, source + hide(7 + bad), target); /* @local_algorithm */
    hide(&target[0]);
}

int main(int argc, char **argv)
{
    RUN(container_after_pop);
    RUN(container_only_reserved);
    RUN(container_cleared);
    RUN(container_const);
    RUN(container_short_string);
    RUN(container_long_string);
    RUN(container_view);
    RUN(container_member_array);
    RUN(container_iterator);
    RUN(container_deque);
    RUN(dangling_view);
    RUN(dangling_c_str);
    RUN(dangling_member);
    RUN(dangling_plain_temporary);
    RUN(dangling_returned_temporary);
    RUN(dangling_capture);
    RUN(dangling_returned_view);
    RUN(dangling_object_after_block);
    RUN(local_algorithm);
    return 0;
}
