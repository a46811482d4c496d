// Drives TinyXML-2. Each line of stdin is a verb and a document, with `|` between them.
#include <cstdio>
#include <cstring>

#include "tinyxml2.h"

using namespace tinyxml2;

static void show(const XMLDocument &document, bool compact)
{
    XMLPrinter printer(nullptr, compact);
    document.Print(&printer);
    puts(printer.CStr());
}

static void list(const XMLElement *element)
{
    for (; element; element = element->NextSiblingElement()) {
        const char *text = element->GetText();
        printf("%s line %d text %s\n", element->Name(), element->GetLineNum(), text ? text : "-");
        for (auto *each = element->FirstAttribute(); each; each = each->Next())
            printf("%s %d %g %d\n", each->Name(), each->IntValue(), each->DoubleValue(),
                   each->BoolValue());
        list(element->FirstChildElement());
    }
}

static void edit(XMLDocument &document, XMLElement *root)
{
    XMLElement *added = document.NewElement("added");
    added->SetAttribute("count", 3);
    added->SetAttribute("on", true);
    added->SetText(2.5);
    root->InsertAfterChild(root->FirstChild(), added);
    root->InsertFirstChild(document.NewComment("first"));
    root->InsertEndChild(root->FirstChildElement());
    root->DeleteChild(root->LastChild()->PreviousSibling());
    root->DeleteAttribute("old");
}

static void run(const char *verb, char *text)
{
    for (char *each = text; (each = strchr(each, '~'));)
        *each = '\n';
    XMLDocument document(true, strcmp(verb, "collapse") ? PRESERVE_WHITESPACE : COLLAPSE_WHITESPACE);
    XMLDocument copy;
    if (document.Parse(text) != XML_SUCCESS) {
        puts(document.ErrorStr());
    } else if (!strcmp(verb, "list")) {
        list(document.RootElement());
    } else if (!strcmp(verb, "copy")) {
        document.DeepCopy(&copy);
        show(copy, true);
        printf("%d\n", copy.RootElement()->ShallowEqual(document.RootElement()));
    } else {
        if (!strcmp(verb, "edit"))
            edit(document, document.RootElement());
        show(document, strcmp(verb, "print"));
    }
}

int main()
{
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        char *verb = strtok(line, "|");
        run(verb, strtok(nullptr, "\n"));
    }
}
