/* A parser for toy documents, with the fault of figure 4.1 in Wang's thesis.

   A document is an optional head `H"t"/H` and a frameset `S.../S`. That holds frames `F`, more
   framesets, and perhaps `N.../N` with a body `B.../B` among paragraphs `P"a"/P`. */
#include <stdio.h>
#include <stdlib.h>

enum Type { FRAMESET, FRAME, NOFRAMES, BODY, PARAGRAPH };

typedef struct Node {
    enum Type type;
    struct Node *first, *last, *next;
} Node;

static FILE *in;
static Node *outermost;
static int body_ended;

static int peek(void) { return ungetc(getc(in), in); }

static Node *add_node(Node *parent, enum Type type)
{
    Node *node = malloc(sizeof *node);
    node->type = type;
    node->first = node->last = NULL;
    node->next = NULL; /* @null */
    if (parent->last) /* @crash */
        parent->last->next = node;
    else
        parent->first = node;
    return parent->last = node;
}

static void skip_text_and_end(void)
{
    if (peek() == '"') {
        getc(in);
        for (int c = getc(in); c != '"' && c != EOF;)
            c = getc(in);
    }
    if (peek() == '/') {
        getc(in);
        getc(in);
    }
}

static void parse_paragraphs(Node *parent)
{
    while (peek() == 'P') {
        getc(in);
        add_node(parent, PARAGRAPH);
        skip_text_and_end();
    }
}

static Node *child_of(Node *parent, enum Type type)
{
    Node *node = parent->first;
    while (node && node->type != type)
        node = node->next;
    return node;
}

/* Wrongly takes the body to be in the outermost frameset. */
static Node *find_body(void)
{
    Node *node = child_of(outermost, NOFRAMES);
    return node ? child_of(node, BODY) : node;
}

static void parse_strays(void)
{
    Node dropped = {0};
    if (body_ended == 1)
        parse_paragraphs(find_body());
    else
        parse_paragraphs(&dropped);
}

static void parse_body(Node *noframes)
{
    if (getc(in) == 'B') {
        parse_paragraphs(add_node(noframes, BODY));
        if (getc(in) == '/') {
            if (getc(in) == 'B')
                body_ended = 1; /* @ended */
        }
    }
}

static void parse_frameset(Node *parent)
{
    if (getc(in) == 'S') {
        Node *frameset = add_node(parent, FRAMESET);
        if (!outermost)
            outermost = frameset;
        for (int c = peek(); c == 'S' || c == 'F'; c = peek()) {
            if (c == 'S') {
                parse_frameset(frameset);
            } else {
                getc(in);
                add_node(frameset, FRAME);
            }
        }
        if (peek() == 'N') {
            getc(in);
            Node *noframes = add_node(frameset, NOFRAMES);
            parse_strays();
            parse_body(noframes);
            parse_strays();
            skip_text_and_end();
        }
        skip_text_and_end();
    }
}

int main(int argc, char **argv)
{
    Node document = {0};
    in = argc > 1 ? fopen(argv[1], "r") : stdin;
    if (argc > 2) {
        FILE *log = fopen(argv[2], "a");
        fputs("parsing\n", log);
        fclose(log);
    }
    if (peek() == 'H') {
        getc(in);
        skip_text_and_end();
    }
    parse_frameset(&document);
    return 0;
}
