/* Scans the file that it is given with Expat. */
#include <stdio.h>

#include "expat.h"

int main(int argc, char **argv)
{
    static char text[1 << 16];
    size_t size = fread(text, 1, sizeof text, argc > 1 ? fopen(argv[1], "r") : stdin);
    return XML_Parse(XML_ParserCreate(NULL), text, size, 1) != XML_STATUS_OK;
}
