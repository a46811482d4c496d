// Drives pugixml. Each line of stdin is a verb, a document and any XPath, with `|` between them.
#include <cstdio>
#include <cstring>

#include "pugixml.hpp"

using namespace pugi;

static void show(xml_node node, bool compact)
{
    xml_writer_file writer(stdout);
    node.print(writer, "  ", compact ? format_raw : format_indent);
    putchar('\n');
}

static void edit(xml_node root)
{
    xml_node added = root.insert_child_after("added", root.first_child());
    added.append_attribute("count") = root.attribute("new").as_int() + 1;
    added.prepend_attribute("on") = true;
    added.text() = 2.5;
    root.append_copy(root.first_child()).set_name("copied");
    root.prepend_move(root.child("z"));
    root.remove_child("y");
    root.remove_attribute("old");
}

static void select(const xml_document &document, const char *path)
{
    xpath_node_set found = document.select_nodes(path);
    found.sort();
    printf("%zu found\n", found.size());
    for (const xpath_node &each : found) {
        if (each.attribute())
            printf("%s=%s\n", each.attribute().name(), each.attribute().value());
        else
            show(each.node(), true);
    }
}

static void run(const char *verb, const char *text, const char *path)
{
    xml_document document;
    xml_parse_result parsed = document.load_string(text, parse_full);
    if (!parsed) {
        printf("%s at %td\n", parsed.description(), parsed.offset);
    } else if (!strcmp(verb, "select")) {
        select(document, path);
    } else if (!strcmp(verb, "value")) {
        char value[256];
        xpath_query(path).evaluate_string(value, sizeof value, document);
        puts(value);
    } else {
        if (!strcmp(verb, "edit"))
            edit(document.document_element());
        show(document, strcmp(verb, "print"));
    }
}

int main()
{
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        char *verb = strtok(line, "|"), *text = strtok(nullptr, "|\n");
        run(verb, text, strtok(nullptr, "\n"));
    }
}
