// The standard library's templates and containers, around the lines that matter.
#include <stdexcept>
#include <string>
#include <vector>

struct Order {
    std::string name;
    std::vector<int> sizes;
};

volatile int seed = 7;
volatile long sink;

__attribute__((noipa)) void keep(const void *) {}
__attribute__((noipa)) int measure(const std::string &text) { return text.size(); }

int main(int, char **argv)
{
    int first = seed + 1; /* @first */
    Order order;
    order.sizes.push_back(first); /* @push */
    order.name = argv[0];
    order.name += " and a tail"; /* @append */
    keep(&order);
    order.name[1] = seed; /* @letter */
    order.sizes[0] += seed; /* @element */
    keep(&order); /* @filled */
    sink = measure("one");
    sink = measure("another"); /* @measured */
    keep(&order); /* @after */
    order.name.pop_back();
    keep(&order);
    int index = seed * 2; /* @index */
    return order.sizes.at(index); /* @throw */
}
