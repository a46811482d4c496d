#include "report.h"
#include <future>
#include <stdexcept>
#include <string>

struct Guard {
    int depth;
    ~Guard() { say("unwinding %d", depth); }
};

static void descend(int depth)
{
    Guard guard{depth};
    if (depth == 0)
        throw std::runtime_error("from the " + std::string("bottom"));
    descend(depth - 1);
}

int main()
{
    try {
        std::async(std::launch::async, descend, 2).get();
    } catch (const std::exception &error) {
        say("caught %s", error.what());
    }
}
