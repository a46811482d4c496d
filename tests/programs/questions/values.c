/* Arguments and results of each kind that is shown in a way of its own. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum colour { RED, GREEN };
int named[4];

long numbers(short small, unsigned long large, unsigned char byte, wchar_t wide, bool flag, enum colour colour)
{
    return small;
}

int *pointers(int *address, const char *text) { return address; }
const wchar_t *wide(const wchar_t *text) { return text; }

int main(void)
{
    const char *texts[] = {"first", "second", "", "a\tb", "say \"it\"", "zzzzzzzzzzzzzzz", "caf\xc3\xa9",
                           "one that is far too long to be collected in the few words that a scan takes"};
    char buffer[100];
    wchar_t letters[] = L"abcdefgh";
    for (int i = 0; i < 8; i++) {
        numbers(3 - i, -1UL - i, 'z' + i, L'a' + i, i % 2, i % 3);
        pointers(i % 3 ? malloc(4) : named + i / 3, strcpy(buffer, texts[i]));
        pointers(i % 2 ? NULL : &i, i % 3 ? texts[i] : NULL);
        wide(letters + i);
    }
    return 0;
}
