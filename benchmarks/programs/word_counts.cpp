// Ordinary C++, in which an unoptimised build takes the address of a local in nearly every call.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

int main(int, char **argv)
{
    unsigned state = 1;
    size_t total = 0;
    for (int round = std::stoi(argv[1]); round > 0; round--) {
        std::map<std::string, int> counts;
        std::vector<int> lengths;
        for (int i = 0; i < 1000; i++) {
            state = state * 1103515245 + 12345;
            std::string word = "w" + std::to_string(state >> 23);
            counts[word]++;
            lengths.push_back(state >> 20);
        }
        std::sort(lengths.begin(), lengths.end());
        for (size_t i = 0; i < lengths.size(); i++)
            total += lengths[i];
        for (const auto &[word, count] : counts)
            total += word.size() * count;
    }
    std::printf("%zu\n", total);
}
