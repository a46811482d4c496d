/* Prints a setting, or how long it is. `backslice analyze` finds the key that makes it crash. */
#include <stdio.h>
#include <string.h>

static const char *lookup(const char *key)
{
    if (strcmp(key, "editor") == 0)
        return "vi";
    return NULL;
}

static void show(const char *value, int wants_length)
{
    if (wants_length)
        printf("%zu\n", strlen(value));
    else if (value != NULL)
        printf("%c...\n", value[0]);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        show(lookup(argv[1]), argc > 2);
    return 0;
}
