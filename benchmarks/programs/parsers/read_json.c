/* Parses the file that it is given with cJSON. */
#include <stdio.h>

#include "cJSON.h"

int main(int argc, char **argv)
{
    static char text[1 << 16];
    FILE *file = argc > 1 ? fopen(argv[1], "r") : stdin;
    size_t size = fread(text, 1, sizeof text, file);
    return cJSON_ParseWithLength(text, size) == NULL;
}
