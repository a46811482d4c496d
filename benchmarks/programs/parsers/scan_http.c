/* Scans the file that it is given with http-parser. */
#include <stdio.h>

#include "http_parser.h"

int main(int argc, char **argv)
{
    static char text[1 << 16];
    size_t size = fread(text, 1, sizeof text, argc > 1 ? fopen(argv[1], "r") : stdin);
    static http_parser_settings settings;
    http_parser parser;
    http_parser_init(&parser, HTTP_REQUEST);
    return http_parser_execute(&parser, &settings, text, size) != size;
}
