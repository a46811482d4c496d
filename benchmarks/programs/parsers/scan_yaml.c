/* Scans the file that it is given with LibYAML. */
#include <stdio.h>

#include "yaml.h"

int main(int argc, char **argv)
{
    static char text[1 << 16];
    size_t size = fread(text, 1, sizeof text, argc > 1 ? fopen(argv[1], "r") : stdin);
    yaml_parser_t parser;
    yaml_event_t event;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (unsigned char *)text, size);
    while (yaml_parser_parse(&parser, &event))
        if (event.type == YAML_STREAM_END_EVENT)
            return 0;
    return 1;
}
