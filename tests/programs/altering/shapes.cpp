#include <cstdio>
#include <string>
#include <vector>

template <typename T> T larger(T a, T b)
{
    return a > b ? a : b; /* @template */
}

struct Shelf {
    std::vector<std::string> names;
    int count(char first) const
    {
        int found = 0;
        for (const auto &name : names) /* @range */
            if (std::string(name).substr(0, 1) == std::string(1, first) && /* @temporaries */
                !name.empty())
                found++;
        return found;
    }
};

int main()
{
    Shelf shelf{{"ash", "birch", "alder"}}; /* @object */
    auto sign = [](int n) { if (n < 0) return -1; return 1; }; /* @lambda */
    shelf.names.push_back("aspen"); /* @push */
    std::printf("%d %g %d %d\n", larger(1, 2), larger(1.5, 0.5), shelf.count('a'), sign(4)); /* @print */
}
