#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace shapes {
struct Shape {
    virtual ~Shape() = default;
    int id = 1;
};
struct Circle : Shape {
    double radius = 2;
    int scale(int by)
    {
        return id * by; /* @method */
    }
    int scale(double by) { return static_cast<int>(radius * by); }
};
}

struct Holder {
    int &target;
};

template <class T> T twice(T value)
{
    return value + value; /* @template */
}

static std::unique_ptr<int> make() { return std::make_unique<int>(5); }

int main()
{
    std::vector<int> numbers(300000);
    numbers.back() = 77;
    std::string text = "some text that is too long to be kept inline";
    std::map<std::string, int> ages{{"ann", 31}, {"bob", 42}};
    std::unordered_map<int, std::string> names{{1, "one"}};
    std::list<int> queue{4, 5, 6};
    auto owned = make();
    shapes::Circle circle;
    shapes::Shape *shape = &circle;
    int plain = 3;
    int &alias = plain;
    Holder holder{plain};

    alignas(16) char junk[64];
    std::memset(junk, 0x5a, sizeof junk);
    auto &bad_string = *reinterpret_cast<std::string *>(junk);
    auto &bad_map = *reinterpret_cast<std::map<int, int> *>(junk);
    void *backward[3] = {junk + 32, junk, junk};
    auto &bad_vector = *reinterpret_cast<std::vector<int> *>(backward);
    // A tree whose node is its own child, so that iterating never gets anywhere.
    void *knot[6] = {knot, knot, knot, knot, knot, reinterpret_cast<void *>(5)};
    auto &endless_map = *reinterpret_cast<std::map<int, int> *>(knot);

    return circle.scale(2) + circle.scale(0.5) + twice(1) + twice(2L) - 9; /* @ready */
}
