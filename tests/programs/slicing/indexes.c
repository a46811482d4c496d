/* Crashes whose instruction has two operands, of which only one is to blame. */
#include <stdlib.h>

void *volatile nothing;
volatile int one = 1;

int main(int argc, char **argv)
{
    int *numbers = nothing; /* @numbers */
    char *text = nothing; /* @text */
    char *block = malloc(8);
    int three = one * 3;
    int zero = one - 1; /* @zero */
    long far = one * -4000000000L; /* @far */
    size_t none = zero;
    __asm__ volatile("" : "+m"(far));
    switch (argv[1][0]) {
    case 'a':
        return numbers[three];
    case 'b':
        return numbers[zero];
    case 'd':
        return text[zero];
    case 'e':
        return block[far];
    case 'g':
        return text[none];
    default:
        return argc / zero;
    }
}
