/* Overloads, templates, exceptions and tail calls. */
#include <cstdio>
#include <stdexcept>
#include <string>

#define APART __attribute__((noinline, noclone))

APART int area(int side) { return side * side; }
APART double area(double width, double height) { return width * height; }
APART int doubled_area(int side) { return area(2 * side); }
static inline __attribute__((always_inline)) int twice(int n) { return 2 * n; }

template <typename T> APART T larger(T a, T b)
{
    if (a > b)
        return a;
    return b;
}

APART int parse(const std::string &text)
{
    if (text.empty())
        throw std::invalid_argument("empty");
    return text.size();
}

APART int attempt(const char *text, bool wanted)
{
    try {
        return wanted ? parse(text) : 0;
    } catch (const std::exception &) {
        return -1;
    }
}

int main(int argc, char **)
{
    int sum = area(argc + 2); /* @first */
    sum += area(argc + 0.5, argc * 2.0);
    sum += doubled_area(argc);
    sum += twice(argc) + larger(argc, 7) + larger(argc * 1.5, argc * 0.5);
    sum += attempt("", argc);
    sum += attempt("", !argc);
    sum += attempt("four", argc);
    if (argc > 5)
        std::puts("many"); /* @many */
    std::printf("%d\n", sum); /* @print */
    return 0;
}
