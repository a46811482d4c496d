/* Tells whether its input is the word "body": figure 4.5 of Wang's thesis. */
#include <stdbool.h>
#include <stdio.h>

enum Tag { OTHER, BODY };

static bool is_body(const char *name)
{
    bool seen = false;
    const char *word = "body";
    int order = 1;
    int i = 0;
    char c = name[i];
    while (c == word[i]) {
        if (c == '\0') {
            order = 0; /* @order */
            break;
        }
        i++;
        c = name[i];
    }
    if (c != word[i])
        order = c > word[i] ? 1 : -1;
    enum Tag tag = OTHER;
    if (order == 0)
        tag = BODY; /* @tag */
    if (tag == BODY)
        seen = true; /* @seen */
    return seen; /* @return */
}

int main(void)
{
    char name[32] = {0};
    fread(name, 1, sizeof name - 1, stdin);
    return !is_body(name);
}
