/* Scans the file that it is given with libcsv. */
#include <stdio.h>

#include "csv.h"

int main(int argc, char **argv)
{
    static char text[1 << 16];
    size_t size = fread(text, 1, sizeof text, argc > 1 ? fopen(argv[1], "r") : stdin);
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT);
    return csv_parse(&parser, text, size, NULL, NULL, NULL) != size;
}
