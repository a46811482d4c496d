/* Drives cJSON. Each line of stdin is a verb and one or two arguments, with `|` between them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cJSON_Utils.h"

static void show(const cJSON *item, int formatted)
{
    char *text = formatted ? cJSON_Print(item) : cJSON_PrintUnformatted(item);
    puts(text ? text : "nothing");
    free(text);
}

static void run(const char *verb, char *first, char *second)
{
    cJSON *a = cJSON_Parse(first), *b = second ? cJSON_Parse(second) : NULL, *made = NULL;
    if (!strcmp(verb, "print") || !strcmp(verb, "compact")) {
        show(a, verb[0] == 'p');
    } else if (!strcmp(verb, "minify")) {
        cJSON_Minify(first);
        puts(first);
    } else if (!strcmp(verb, "sort")) {
        cJSONUtils_SortObject(a);
        show(a, 0);
    } else if (!strcmp(verb, "copy")) {
        show(made = cJSON_Duplicate(a, 1), 0);
    } else if (!strcmp(verb, "compare")) {
        printf("%d\n", cJSON_Compare(a, b, 1));
    } else if (!strcmp(verb, "get")) {
        show(cJSONUtils_GetPointer(a, second), 0);
    } else if (!strcmp(verb, "patch")) {
        printf("%d\n", cJSONUtils_ApplyPatches(a, b));
        show(a, 0);
    } else if (!strcmp(verb, "merge")) {
        show(a = cJSONUtils_MergePatch(a, b), 0);
    } else if (!strcmp(verb, "diff")) {
        show(made = cJSONUtils_GeneratePatches(a, b), 0);
    } else if (!strcmp(verb, "delta")) {
        show(made = cJSONUtils_GenerateMergePatch(a, b), 0);
    }
    cJSON_Delete(made);
    cJSON_Delete(a);
    cJSON_Delete(b);
}

int main(void)
{
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        char *verb = strtok(line, "|\n"), *first = strtok(NULL, "|\n");
        run(verb, first, strtok(NULL, "|\n"));
    }
}
