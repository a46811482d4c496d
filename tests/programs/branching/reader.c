/* Says what is in stdin and in the file `input`, and aborts at an exclamation mark. */
#include "../replay/report.h"
#include <sys/stat.h>

static void describe(FILE *file)
{
    unsigned long count = 0, sum = 0;
    for (int c; (c = getc(file)) != EOF; count++, sum += c)
        if (c == '!')
            abort();
    say("%lu bytes add up to %lu", count, sum);
}

int main(void)
{
    struct stat status;
    describe(stdin);
    CHECK(stat("input", &status) == 0);
    say("size %ld", status.st_size);
    describe(fopen("input", "r"));
}
