/* The shape of a bug in tar: a folder cannot be read, and its caller walks the missing listing. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static char *list_folder(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return NULL; /* @cause */
    char *names = calloc(1, 300);
    strcpy(names, readdir(folder)->d_name);
    closedir(folder);
    return names;
}

__attribute__((noinline)) static int count_entries(const char *path)
{
    char *names = list_folder(path);
    int count = 0;
    size_t length;
    for (char *entry = names; (length = strlen(entry)) != 0; entry += length + 1) /* @failure */
        count++;
    free(names);
    return count;
}

int main(int argc, char **argv) { return count_entries(argc > 1 ? argv[1] : "/") != 1; }
