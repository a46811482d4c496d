#include <map>
#include <string>
#include <vector>

int main()
{
    std::vector<int> numbers(1200);
    for (int i = 0; i < 1200; i++)
        numbers[i] = 2 * i;
    std::map<std::string, int> ages{{"ash", 30}, {"elm", 70}};
    std::string word = "oak";
    return numbers.size() + ages.size() + word.size() == 0; /* @filled */
}
