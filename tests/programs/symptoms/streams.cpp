// Prints through iostreams. With an argument, they have buffers of their own.
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>

int main(int argc, char **)
{
    std::ios::sync_with_stdio(argc == 1);
    volatile int count = 1200; /* @count */
    volatile double mean = 0.75; /* @mean */
    volatile int other = 99; /* @other */
    std::string name = "ada lovelace"; /* @name */
    std::cout << name << " has " << count; /* @first */
    std::cout << " at " << std::setw(6) << mean << " not " << other << '\n'; /* @second */
    std::cout << std::string(20000, 'x') + "long end\n"; /* @long */
    std::cerr << "warned " << count << std::endl; /* @warned */
    std::string text = "total " + std::to_string(count);
    std::ostringstream note;
    note << "note " << other;
    std::cout << text << "; " << note.str() << std::endl; /* @strings */
}
