/* Scans the file that it is given with jsmn. */
#include <stdio.h>

#include "jsmn.h"

int main(int argc, char **argv)
{
    static char text[1 << 16];
    static jsmntok_t tokens[1024];
    size_t size = fread(text, 1, sizeof text, argc > 1 ? fopen(argv[1], "r") : stdin);
    jsmn_parser parser;
    jsmn_init(&parser);
    return jsmn_parse(&parser, text, size, tokens, 1024) < 0;
}
