/* The shape of a bug in tidy: a structure is copied, and one of its strings is not. */
#include <stdlib.h>
#include <string.h>

struct attribute {
    struct attribute *next;
    char *name;
    char *script;
    int quoted;
};

__attribute__((noinline)) static struct attribute *parse(const char *name, struct attribute *next)
{
    struct attribute *made = calloc(1, sizeof *made);
    made->name = strdup(name);
    if (name[0] == '?')
        made->script = strdup(name + 1);
    made->next = next;
    return made;
}

__attribute__((noinline)) static struct attribute *duplicate(const struct attribute *original)
{
    if (!original)
        return NULL;
    struct attribute *copy = malloc(sizeof *copy);
    *copy = *original; /* @cause */
    copy->next = duplicate(original->next);
    copy->name = strdup(original->name);
    return copy;
}

__attribute__((noinline)) static void discard(struct attribute *list)
{
    while (list) {
        struct attribute *next = list->next;
        free(list->name);
        free(list->script); /* @failure */
        free(list);
        list = next;
    }
}

int main(int argc, char **argv)
{
    struct attribute *element = parse("size", parse(argc > 1 ? argv[1] : "face", NULL));
    struct attribute *stacked = duplicate(element);
    discard(element);
    discard(stacked);
    return 0;
}
