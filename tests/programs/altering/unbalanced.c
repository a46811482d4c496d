/* Its braces do not match until the preprocessor has run. */
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc > 3) /* @hidden */
        puts("many");
#ifdef STRICT
    if (argc != 2) {
#else
    if (argc > 1) {
#endif
        puts(argv[1]);
    }
    return 0;
}
