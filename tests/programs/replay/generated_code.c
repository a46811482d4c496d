/* Rewrites code that it has already run. */
#include "report.h"

int main(void)
{
    char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(code, "\xb8\0\0\0\0\xc3", 6); /* mov $0, %eax; ret */
    for (int value = 1; value <= 3; value++) {
        code[1] = value * 11;
        say("%d", ((int (*)(void))code)());
    }
}
