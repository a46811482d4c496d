#include <map>
#include <string>
#include <vector>

struct Shelf {
    std::string label;
    std::vector<int> sizes;
    std::map<std::string, int> stock;
};

static int inspect(const Shelf &shelf, int &count)
{
    return count + static_cast<int>(shelf.sizes.size());
}

int main()
{
    Shelf shelf{"a label too long to be kept inline", {3, 5, 8}, {{"nails", 40}}};
    int count = -3;
    return inspect(shelf, count);
}
