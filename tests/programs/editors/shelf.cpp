// Prints without flushing, and then reads through a null pointer inside a system header.
#include <cstdio>
#include <vector>

static int count(const std::vector<int> *shelf)
{
    return static_cast<int>(shelf->size()); /* @own */
}

int main(int argc, char **)
{
    std::vector<int> shelf{1, 2, 3};
    std::printf("\033[32mso far\033[0m\n");
    return count(argc > 1 ? &shelf : nullptr) - 3; /* @call */
} /* @last */
