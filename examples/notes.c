/* Copies a note and frees both. The copy shares its text, so that is freed twice. */
#include <stdlib.h>
#include <string.h>

struct note { char *text; int pinned; };

static struct note *duplicate(const struct note *original)
{
    struct note *copy = malloc(sizeof *copy);
    *copy = *original;
    return copy;
}

static void discard(struct note *note)
{
    free(note->text);
    free(note);
}

int main(void)
{
    struct note *note = calloc(1, sizeof *note);
    note->text = strdup("milk");
    struct note *copy = duplicate(note);
    discard(note);
    discard(copy);
    return 0;
}
