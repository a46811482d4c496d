/* The shape of tar's bug: an incremental backup reads a listing that it failed to get. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int incremental;

static char *list_folder(const char *name)
{
    return strcmp(name, "locked") == 0 ? NULL : strdup("notes");
}

static void read_contents(const char *name)
{
    int wants_children = 1;
    char *listing = list_folder(name);
    if (listing == NULL) /* @warn */
        fprintf(stderr, "cannot read %s\n", name);
    if (wants_children) /* @children */
        printf("%s has %zu\n", name, strlen(listing)); /* @crash */
    free(listing);
}

static void add_hierarchy(const char *name)
{
    read_contents(name); /* @contents */
    printf("added %s\n", name);
}

int main(int count, char **names)
{
    incremental = count > 1 && strcmp(names[1], "-g") == 0;
    if (incremental) { /* @incremental */
        for (int i = 2; i < count; i++) /* @each */
            add_hierarchy(names[i]); /* @add */
    }
    puts("archived");
    return 0;
}
