// The standard library's templates are part of the program, and are inlined many levels deep.
#include <algorithm>
#include <map>
#include <vector>

volatile int total;

int main(int argc, char **)
{
    std::vector<int> numbers;
    for (int i = 0; i < argc + 2; i++)
        numbers.push_back(i * 7 % 5);
    std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a > b; });
    std::map<int, int> counts;
    for (int number : numbers)
        counts[number % 2] += number;
    total = counts.size();
    return 0;
}
