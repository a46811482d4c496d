// A null pointer passes through a template, a lambda on a thread, an exception and a virtual call.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace geometry {
struct Shape {
    virtual ~Shape() = default;
    virtual int area() const = 0;
};

struct Square : Shape {
    explicit Square(const int *side) : side(side) {}
    int area() const override
    {
        return *side * *side; /* @crash */
    }
    const int *side;
};

template <typename T> struct Missing : std::runtime_error {
    explicit Missing(const T *fallback) : std::runtime_error("missing"), fallback(fallback) {}
    const T *fallback;
};

template <typename T>
__attribute__((noinline)) const T *look_up(const std::map<std::string, T> &table, int wanted)
{
    if (wanted > 2) {              /* @guard */
        throw Missing<T>(nullptr); /* @origin */
    }
    return &table.begin()->second;
}
} // namespace geometry

int visitors;

int main(int argc, char **argv)
{
    using namespace geometry;
    std::map<std::string, int> sides{{"small", 2}, {"large", 9}};
    std::vector<int> history{1, 2, 3};
    const volatile int *first = &history[0];
    history.resize(100);
    visitors = *first; /* @stale */
    int wanted = argc > 1 ? std::atoi(argv[1]) : 3;
    const int *side = &visitors;
    std::thread worker([&] {
        try {
            side = look_up(sides, wanted);
        } catch (const Missing<int> &missing) {
            side = missing.fallback; /* @caught */
        }
    });
    worker.join();
    std::puts("measuring");
    std::vector<std::unique_ptr<Shape>> shapes;
    shapes.push_back(std::make_unique<Square>(side)); /* @before */
    for (const auto &shape : shapes)
        std::printf("%d\n", shape->area()); /* @call */
}
