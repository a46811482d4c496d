#include "cases.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual int sides() const { return count; }
    int count = 3;
};

CASE(after_delete)
{
    Shape *shape = hide(new Shape);
    if (bad)
        delete hide(shape);
    sink = hide(shape)->count; /* @after_delete */
    if (!bad)
        delete shape;
}

CASE(past_array)
{
    int *numbers = hide(new int[5]());
    sink = numbers[hide(4 + bad)]; /* @past_array */
    delete[] numbers;
}

CASE(past_aligned)
{
    struct alignas(64) Line {
        char bytes[64];
    } *line = hide(new Line());
    sink = hide(&line->bytes[0])[hide(63 + bad)]; /* @past_aligned */
    delete line;
}

CASE(stale_element)
{
    std::vector<long> numbers(4, 1);
    numbers.reserve(bad ? 4 : 5);
    long *last = hide(&numbers.back());
    numbers.push_back(2);
    sink = *hide(last); /* @stale_element */
}

CASE(unset_member)
{
    struct Point {
        int x, y;
    } *point = hide(bad ? new Point : new Point());
    if (point->y == 5) /* @unset_member */
        puts("five");
    delete point;
}

CASE(lost_object)
{
    Shape *shape = hide(new Shape); /* @lost_object */
    if (!bad)
        delete shape;
}

CASE(deleted_twice)
{
    long *first = hide(new long), *second = hide(bad ? first : new long);
    delete first;
    delete hide(second); /* @deleted_twice */
    done();
}

CASE(array_as_object)
{
    std::string *names = hide(new std::string[2]);
    if (bad)
        operator delete(names); /* @array_as_object */
    else
        delete[] names;
    done();
}

__attribute__((noinline)) static int fail(int depth)
{
    auto held = std::make_unique<std::string>(40, 'x');
    if (!depth)
        throw std::runtime_error(*held);
    return fail(depth - 1) + held->size();
}

__attribute__((noinline)) static std::optional<int> half(int number)
{
    if (number % 2)
        return std::nullopt;
    return number / 2;
}

static void use_the_library()
{
    std::map<std::string, std::variant<int, std::string>> sorted;
    std::unordered_map<int, std::shared_ptr<Shape>> hashed;
    std::vector<bool> bits;
    std::ostringstream text;
    for (int i = 0; i < 40; i++) {
        try {
            fail(i % 4);
        } catch (const std::exception &error) {
            sorted[std::to_string(i * 7919)] = error.what();
        }
        hashed[i % 13] = std::make_shared<Shape>();
        bits.push_back(i % 3);
        if (std::optional<int> found = half(hide(i)); found && *found > 3)
            text << *found << 1.5 << hashed[i % 13]->sides();
        sink = half(hide(i)) == half(hide(i + 2)) || half(hide(i)).value_or(1) == 4;
    }
    std::string all = text.str();
    std::thread([&] { std::sort(all.begin(), all.end()); }).join();
    if (std::count(bits.begin(), bits.end(), true) + all.find("99") == 123456)
        puts("unlikely");
}

int main(int argc, char **argv)
{
    use_the_library();
    RUN(after_delete);
    RUN(past_array);
    RUN(past_aligned);
    RUN(stale_element);
    RUN(unset_member);
    RUN(lost_object);
    RUN_FATAL(deleted_twice);
    RUN_FATAL(array_as_object);
    return 0;
}
