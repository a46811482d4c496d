/* Drives LibYAML. The argument is a verb, and stdin has the documents. */
#include <stdio.h>
#include <string.h>

#include "yaml.h"

static void show(const yaml_event_t *event)
{
    static const char *const names[] = {"none",  "stream", "end",  "document", "end", "alias",
                                        "value", "list",   "end",  "map",      "end"};
    printf("%zu:%zu %s", event->start_mark.line, event->start_mark.column, names[event->type]);
    if (event->type == YAML_SCALAR_EVENT)
        printf(" [%s]", event->data.scalar.value);
    putchar('\n');
}

/* Without an emitter, the events are listed. */
static void pass_events(yaml_parser_t *parser, yaml_emitter_t *emitter)
{
    yaml_event_t event;
    while (yaml_parser_parse(parser, &event) && event.type != YAML_NO_EVENT) {
        if (!emitter) {
            show(&event);
            yaml_event_delete(&event);
        } else if (!yaml_emitter_emit(emitter, &event)) {
            return;
        }
    }
}

static void pass_documents(yaml_parser_t *parser, yaml_emitter_t *emitter)
{
    yaml_document_t document;
    while (yaml_parser_load(parser, &document)) {
        int is_last = !yaml_document_get_root_node(&document);
        if (!yaml_emitter_dump(emitter, &document) || is_last)
            return;
    }
}

int main(int argc, char **argv)
{
    const char *verb = argv[argc - 1];
    yaml_parser_t parser;
    yaml_emitter_t emitter;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_file(&parser, stdin);
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output_file(&emitter, stdout);
    yaml_emitter_set_width(&emitter, 40);
    yaml_emitter_set_canonical(&emitter, !strcmp(verb, "canonical"));
    if (!strcmp(verb, "load"))
        pass_documents(&parser, &emitter);
    else
        pass_events(&parser, strcmp(verb, "list") ? &emitter : NULL);
    if (parser.problem)
        printf("line %zu: %s\n", parser.problem_mark.line, parser.problem);
    if (emitter.problem)
        puts(emitter.problem);
    yaml_emitter_delete(&emitter);
    yaml_parser_delete(&parser);
}
